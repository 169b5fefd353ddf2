#include "host/sites/user_code.h"

#include <fcntl.h>

#include <cstdlib>

#include <algorithm>
#include "arch/arch.h"
#include "arch/spills.h"
#include "base/directory.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/binary/demangle.h"

namespace sonde::sites {
namespace {

std::unexpected<Problem> missing_binary(const std::string& name) {
  if (!name.contains('/')) {
    return missing(fmt::format("there is no program or library named '{}'", name),
                   "it is neither in PATH nor in /etc/ld.so.cache; give its path");
  }
  const std::string directory(directory_name(name));
  const auto files = list_directory(directory);
  const std::string near = files ? nearest(base_name(name), *files) : "";
  return missing(fmt::format("there is no file {}", name),
                 near.empty() || near == base_name(name)
                     ? "for a file in a container, pass -p with one of its processes"
                     : fmt::format("did you mean '{}/{}'?", directory, near));
}

}  // namespace

Outcome<std::vector<NamedBinary>> open_binaries(const std::string& name, const Environment& env) {
  std::vector<NamedBinary> files;
  for (const std::string& path : env.host.find_binaries(name, env.options.viewer())) {
    const Result<const host::Binary*> binary = env.host.binary(path);
    if (binary) {
      files.push_back({path, *binary});
    } else if (!has_wildcard(name)) {
      Problem problem = binary.error();
      if (binary.error().code == ENOEXEC)
        problem.help = "if it is a script, probe its interpreter; --unsafe allows an offset into any file";
      return std::unexpected(problem);
    }
  }
  if (!files.empty()) return files;
  Problem problem = missing_binary(name).error();
  // An empty list would suggest that the binary has no functions.
  if (env.is_listing) problem.kind = Problem::Kind::kMalformed;
  return std::unexpected(problem);
}

Outcome<Match> code_match(const NamedBinary& file, uint64_t address) {
  const host::Binary& binary = *file.binary;
  for (const host::Binary::Segment& segment : binary.segments) {
    if (!segment.is_code || address - segment.address >= segment.file_size) continue;
    return Match{.hook = artifact::Hook::kUprobe,
                 .site = {.target = binary.path,
                          .address = address,
                          .file_offset = address - segment.address + segment.file_offset,
                          .build_id = binary.build_id,
                          .file = binary.version,
                          .is_32_bit = binary.is_32_bit},
                 .binary = file.path};
  }
  return missing(fmt::format("{} has no code at the address {:#x}", file.path, address),
                 "a probe goes on a program or library, not on an object file or a debug file");
}

std::string function_name(std::string_view symbol, const Environment& env) {
  return env.config.cpp_demangle ? host::demangle(symbol) : std::string(symbol);
}

Outcome<Match> address_match(const NamedBinary& file, uint64_t address, const Environment& env) {
  Match match = TRY(code_match(file, address));
  match.site.name = std::to_string(address);
  if (const host::Binary::Symbol* function = file.binary->function_at(address)) {
    match.site.symbol = function_name(function->name, env);
    match.site.symbol_offset = address - function->address;
  }
  return match;
}

void skip_stack_check(const NamedBinary& file, Match& match) {
  constexpr size_t kEnoughCode = 64;
  artifact::Site& site = match.site;
  if (!file.binary->is_go || site.is_32_bit || site.symbol_offset != 0) return;
  site.symbol_offset = arch::go_stack_check_size(file.binary->bytes(site.address, kEnoughCode));
  site.address += site.symbol_offset;
  site.file_offset += site.symbol_offset;
  site.skips_stack_check = site.symbol_offset != 0;
}

bool has_joined_libc(std::string_view library) {
  std::string_view name = base_name(library);
  name = name.substr(0, name.find_first_of(".-"));
  if (name.starts_with("lib")) name.remove_prefix(3);
  return std::ranges::count(split("pthread dl rt util anl resolv", ' '), name) != 0;
}

std::vector<std::string> libc_beside(const std::string& library, int pid, host::Host& host) {
  const std::vector<std::string> own = host.find_binaries(library, pid);
  const std::string& path = own.size() == 1 ? own[0] : library;
  const std::vector<std::string> beside =
      path.contains('/') ? host.find_binaries(fmt::format("{}/libc.so.6", directory_name(path)), pid)
                         : std::vector<std::string>();
  return beside.empty() ? host.find_binaries("libc", pid) : beside;
}

Outcome<Matches> match_here_or_in_libc(std::span<const std::string> parts, const Environment& env,
                                       const PartsMatcher& match) {
  Outcome<Matches> own = match(parts);
  const bool is_missing = !own && own.error().kind == Problem::Kind::kMissing;
  const bool is_by_name =
      !starts_with_digit(parts.back()) && !parts.back().contains('+') && parts.back() != "*";
  if (!is_missing || !is_by_name || !env.may_bridge() || env.is_listing || !has_joined_libc(parts[0]))
    return own;
  const std::vector<std::string> libc = libc_beside(parts[0], env.options.viewer(), env.host);
  if (libc.size() != 1) return own;

  std::vector<std::string> in_libc(parts.begin(), parts.end());
  in_libc[0] = libc[0];
  Outcome<Matches> matches = match(in_libc);
  if (!matches) return matches.error().kind == Problem::Kind::kMissing ? own : matches;
  env.note_bridge(
      fmt::format("{} has been merged into libc, so the probe is in {}", base_name(parts[0]), libc[0]),
      "name libc to silence this");
  return matches;
}

void supply_binary(AttachPoint& point, int pid, host::Host& host) {
  const bool is_span = find_family(point.provider) == &kSpan && !point.parts.empty();
  const Family* family = find_family(is_span ? point.parts[0] : point.provider);
  if (pid == 0 || (family != &kUprobe && family != &kUretprobe)) return;
  const auto first = point.parts.begin() + (is_span ? 1 : 0);
  const auto count = point.parts.end() - first;
  // In an unquoted C++ name, the two colons have an empty part between them.
  const bool is_qualified_name = count > 2 && first[1].empty();
  const bool has_prefix = count > 1 && (*first == "cpp" || *first == "inline");
  if (count == 1 || is_qualified_name || (has_prefix && (count == 2 || first[2].empty())))
    point.parts.insert(first, host.program_of(pid));
}

}  // namespace sonde::sites

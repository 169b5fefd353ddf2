#include "host/sites/user_code.h"

#include <fcntl.h>

#include <cstdlib>

#include "base/directory.h"
#include "base/suggest.h"
#include "base/text.h"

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
  for (const std::string& path : env.host.find_binaries(name, env.options.pid)) {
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

}  // namespace sonde::sites

#include <algorithm>

#include "arch/arch.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/sites/matcher.h"
#include "host/sites/moves/moves.h"
#include "host/sites/user_code.h"

namespace sonde::sites {
namespace {

std::unexpected<Problem> missing_marker(const std::vector<NamedBinary>& files,
                                        std::span<const std::string> parts) {
  const std::string wanted = join_parts(parts.subspan(1));
  std::vector<std::string> names;
  for (const NamedBinary& file : files) {
    for (const host::Binary::Marker& marker : file.binary->markers) {
      names.push_back(parts.size() == 3 ? marker.provider + ":" + marker.name : marker.name);
    }
  }
  if (files.size() == 1 && names.empty()) {
    return missing(fmt::format("{} has no USDT probes", files[0].path),
                   "it was built without them; a uprobe needs only a symbol");
  }
  std::string help = did_you_mean(wanted, names);
  if (help.empty() && parts[0] == "*")
    help = "'*' looks only in processes that are running already; name the binary";
  if (help.empty()) help = fmt::format("sonde -l 'usdt:{}:*' lists them", parts[0]);
  return missing(fmt::format("no USDT probe of {} matches '{}'", parts[0], wanted), help);
}

// The kernel raises a semaphore in the first writable mapping of its page of the file. lld lets an earlier
// segment share that page, which is still writable while the loader is at work.
bool is_semaphore_shadowed(const host::Binary& binary, uint64_t semaphore) {
  const uint64_t page = binary.file_offset(semaphore).value_or(0) / arch::page_size();
  return std::ranges::any_of(binary.segments, [&](const host::Binary::Segment& earlier) {
    const bool is_earlier_data =
        earlier.is_writable && earlier.file_size != 0 && earlier.address + earlier.memory_size <= semaphore;
    return is_earlier_data && (earlier.file_offset + earlier.file_size - 1) / arch::page_size() == page;
  });
}

Outcome<Matches> match_markers(std::span<const std::string> parts, const Environment& env) {
  const std::vector<std::string> everywhere{"*", parts[0]};
  if (parts.size() == 1) {
    if (env.options.viewer() == 0 && parts[0] != "*") return malformed("a USDT probe needs a binary, or -p");
    parts = everywhere;
  }
  TRY(env.require(host::Feature::kUprobes));
  const std::vector<NamedBinary> files = TRY(open_binaries(parts[0].empty() ? "*" : parts[0], env));
  const std::string provider = parts.size() == 3 && !parts[1].empty() ? parts[1] : "*";
  Matches matches;
  for (const NamedBinary& file : files) {
    bool is_shadowed = false;
    for (const host::Binary::Marker& marker : file.binary->markers) {
      if (!wildcard_match(provider, marker.provider) || !wildcard_match(parts.back(), marker.name)) continue;
      Outcome<Match> match = code_match(file, marker.address);
      if (!match) continue;  // the linker dropped its function
      match->site.symbol = marker.provider + ":" + marker.name;
      match->site.name = fmt::format("usdt:{}:{}", file.path, match->site.symbol);
      match->listed_as = fmt::format("usdt:{}:{}", quoted_if_need_be(file.path), match->site.symbol);
      match->site.may_move = allows_moves(*file.binary) && is_before_long_nop(*file.binary, marker.address);
      if (marker.semaphore != 0)
        match->site.semaphore_offset = file.binary->file_offset(marker.semaphore).value_or(0);
      is_shadowed |= marker.semaphore != 0 && is_semaphore_shadowed(*file.binary, marker.semaphore);
      match->arguments = match->site.operands = marker.arguments;
      matches.push_back(*std::move(match));
    }
    if (is_shadowed) {
      env.warn(fmt::format("the kernel cannot raise the semaphores of {} in a process that loads it from now "
                           "on, so those probes will not fire there",
                           file.path),
               "start the process first, or link the file with -z separate-loadable-segments");
    }
  }
  if (matches.empty()) return missing_marker(files, parts);
  return matches;
}

Outcome<Matches> match_usdt(std::span<const std::string> parts, const Environment& env) {
  return match_here_or_in_libc(parts, env,
                               [&](std::span<const std::string> these) { return match_markers(these, env); });
}

}  // namespace

const Family kUsdt{
    .name = "usdt",
    .aliases = "U",
    .summary = "At a marker that a program was built with, whose arguments are `arg0` and so on.",
    .usage = "usdt:BINARY:PROBE or usdt:BINARY:PROVIDER:PROBE",
    .min_parts = 1,
    .max_parts = 3,
    .match = match_usdt};

}  // namespace sonde::sites

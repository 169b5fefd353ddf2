// A span is a pair of probes of other families: one on an entry, and one on its return.

#include <algorithm>
#include <array>
#include <map>

#include "arch/syscalls.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/sites/matcher.h"
#include "host/sites/syscall_events.h"

namespace sonde::sites {
namespace {

using artifact::Hook;

Match paired(SpanKind kind, const std::string& name, Match entry, Match exit) {
  entry.site.name = exit.site.name = name;
  exit.span_kind = kind;
  exit.entry = std::make_shared<Match>(std::move(entry));
  return exit;
}

Outcome<Matches> match_syscall_span(const std::string& pattern, const Environment& env) {
  const std::array<std::string, 2> parts{
      std::string(kSyscallSubsystem),
      fmt::format("{}{}", kEnterPrefix, has_wildcard(pattern) ? "*" : arch::syscall_event_name(pattern))};
  Outcome<Matches> entries = match_family(kTracepoint, parts, env);
  if (!entries && entries.error().kind != Problem::Kind::kMissing) return entries;
  Matches matches;
  for (Match& entry : entries.value_or(Matches{})) {
    const std::string event = entry.site.symbol.substr(kEnterPrefix.size());
    const std::optional<uint32_t> number = arch::syscall_number_of_event(event);
    const std::string& name = number ? arch::syscall_names()[*number] : event;
    if (!wildcard_match(pattern, name) && !wildcard_match(pattern, event)) continue;
    entry.family = &kSyscallSpan;
    Match exit = entry;
    exit.site.symbol = std::string(kExitPrefix) + event;
    matches.push_back(paired(SpanKind::kSyscall, "span:syscall:" + name, entry, exit));
  }
  if (!matches.empty()) return matches;
  std::string help = did_you_mean(pattern, arch::syscall_names());
  if (pattern.starts_with(kEnterPrefix))
    help = fmt::format("write span:syscall:{}", pattern.substr(kEnterPrefix.size()));
  return missing(fmt::format("this kernel has no syscall '{}'", pattern),
                 help.empty() ? "sonde -l 'span:syscall:*' lists them" : help);
}

// The return probe decides what matches, since it is the one that cannot go everywhere.
Outcome<Matches> match_function_span(const Family& entry_family, Hook entry_hook, const Family& exit_family,
                                     std::span<const std::string> parts, const Environment& env) {
  if (parts.size() < exit_family.min_parts)
    return malformed(fmt::format("this span:{} probe is incomplete", entry_family.name));
  Environment for_span = env;
  for_span.is_for_span = true;
  Matches matches = TRY(match_family(exit_family, parts, for_span));
  for (Match& exit : matches) {
    Match entry = exit.entry ? *exit.entry : exit;
    entry.family = &entry_family;
    entry.hook = entry_hook;
    const auto as_span = [&](const std::string& name) {
      return name.empty() ? name
                          : fmt::format("span:{}{}", entry_family.name, name.substr(exit_family.name.size()));
    };
    const std::string name = as_span(exit.site.name);
    exit.listed_as = as_span(exit.listed_as);
    exit = paired(SpanKind::kFunction, name, std::move(entry), exit);
  }
  return matches;
}

// Any copy of the first marker may be followed by any copy of the second. So the matches only see to it that
// each copy is in one of them, and those of one name make one span.
Outcome<Matches> match_marker_span(std::span<const std::string> parts, const Environment& env) {
  constexpr std::string_view kTo = "..";
  const char* const usage =
      "write span:usdt:BINARY:PROVIDER:START..END; sonde -l 'usdt:BINARY:*' lists the markers";
  const size_t to = parts.size() < 2 ? std::string::npos : parts.back().find(kTo);
  if (to == std::string::npos) return malformed("span:usdt needs a binary and two of its markers", usage);
  const std::string start = parts.back().substr(0, to);
  const std::string end = parts.back().substr(to + kTo.size());
  if (start.empty() || end.empty() || start == end || has_wildcard(parts.back()))
    return malformed("span:usdt needs the whole names of two different markers", usage);

  std::map<std::string, std::array<Matches, 2>> by_provider;
  for (const bool is_end : {false, true}) {
    std::vector<std::string> own(parts.begin(), parts.end());
    own.back() = is_end ? end : start;
    for (Match& marker : TRY(match_family(kUsdt, own, env))) {
      const std::string& name = marker.site.name;
      by_provider[name.substr(0, name.size() - own.back().size())]
          .at(is_end ? 1 : 0)
          .push_back(std::move(marker));
    }
  }
  Matches matches;
  for (const auto& [provider, markers] : by_provider) {
    const auto& [starts, ends] = markers;
    for (size_t i = 0; !starts.empty() && !ends.empty() && i < std::max(starts.size(), ends.size()); ++i) {
      const Match& first = starts[i % starts.size()];
      matches.push_back(
          paired(SpanKind::kMarkers, "span:" + provider + parts.back(), first, ends[i % ends.size()]));
      matches.back().listed_as = fmt::format("span:{}{}{}", first.listed_as, kTo, end);
    }
  }
  if (matches.empty()) return missing(fmt::format("no provider has both '{}' and '{}'", start, end), usage);
  return matches;
}

Outcome<Matches> match_span(std::span<const std::string> parts, const Environment& env) {
  const std::string& kind = parts[0];
  const std::span<const std::string> rest = parts.subspan(1);
  const Match switches{
      .family = &kOffCpuSpan, .hook = Hook::kBtfTracepoint, .site = {.symbol = "sched_switch"}};
  const Match off_cpu = paired(SpanKind::kOffCpu, "span:offcpu", switches, switches);
  if (kind == "offcpu") {
    if (!rest.empty())
      return malformed("span:offcpu takes nothing more", "choose threads with a predicate or with -p");
    return Matches{off_cpu};
  }
  if (kind == "syscall") {
    if (rest.size() != 1) return malformed("span:syscall needs the name of one syscall, or a pattern");
    return match_syscall_span(rest[0], env);
  }
  if (kind == "*" && env.is_listing) {
    Matches matches = match_syscall_span("*", env).value_or(Matches{});
    matches.push_back(off_cpu);
    return matches;
  }
  const Family* family = find_family(kind);
  if (family == &kUprobe) return match_function_span(kUprobe, Hook::kUprobe, kUretprobe, rest, env);
  if (family == &kKprobe) return match_function_span(kKprobe, Hook::kKprobe, kKretprobe, rest, env);
  if (family == &kFentry) return match_function_span(kFentry, Hook::kFentry, kFexit, rest, env);
  if (family == &kUsdt) return match_marker_span(rest, env);
  const std::vector<std::string> kinds{"syscall", "uprobe", "kprobe", "fentry", "usdt", "offcpu"};
  return malformed(fmt::format("unknown kind of span '{}'", kind), did_you_mean(kind, kinds));
}

}  // namespace

const Family kSyscallSpan{.name = "span"};
const Family kOffCpuSpan{.name = "span"};

const Family kSpan{
    .name = "span",
    .summary = "At the end of a call or a wait, with its `duration`, its arguments and its `retval`.",
    .usage =
        "span:syscall:NAME, span:uprobe:BINARY:FUNCTION, span:kprobe:FUNCTION, "
        "span:fentry:FUNCTION, span:usdt:BINARY:PROVIDER:START..END or span:offcpu",
    .min_parts = 1,
    .max_parts = 64,
    .match = match_span};

}  // namespace sonde::sites

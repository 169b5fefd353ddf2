#include <algorithm>
#include <array>
#include <cctype>

#include "base/suggest.h"
#include "base/text.h"
#include "host/sites/matcher.h"
#include "host/sites/user_code.h"

namespace sonde::sites {
namespace {

constexpr std::array kFamilies{
    &kBegin,    &kBench,  &kEnd,        &kFentry,  &kFexit,         &kHardware, &kInterval,
    &kIterator, &kKprobe, &kKretprobe,  &kProfile, &kRawTracepoint, &kSelf,     &kSoftware,
    &kSpan,     &kTest,   &kTracepoint, &kUprobe,  &kUretprobe,     &kUsdt,     &kWatchpoint,
};

std::unexpected<Problem> unknown_family(const AttachPoint& point) {
  std::vector<std::string> names;
  for (const Family* family : families()) names.emplace_back(family->name);
  std::string help = did_you_mean(point.provider, names);
  if (point.provider == "syscall" || point.provider == "syscalls") {
    help = "write tracepoint:syscalls:sys_enter_NAME, or span:syscall:NAME to time the call";
  } else if (help.empty()) {
    help = "a probe starts with its type, one of: " + comma_separated(names);
  }
  return malformed(fmt::format("unknown probe type '{}'", point.provider), help);
}

// "*:vfs_read" or "k*:kvm:*": what cannot match in one family is no fault.
Outcome<Matches> match_any_family(const AttachPoint& point, const Environment& env) {
  Matches all;
  for (const Family* family : families()) {
    if (!wildcard_match(point.provider, family->name)) continue;
    std::vector<std::string> parts = point.parts;
    if (parts.size() == 1 && !family->search.empty()) {
      parts.clear();
      for (const std::string_view part : split(family->search, ':')) {
        parts.emplace_back(part == "{}" ? point.parts[0] : part);
      }
    } else if (family->search.empty() && point.provider.starts_with('*')) {
      continue;
    }
    for (Match& match : match_family(*family, parts, env).value_or(Matches{})) {
      all.push_back(std::move(match));
    }
  }
  if (all.empty())
    return missing(fmt::format("no probe matches '{}:{}'", point.provider, join_parts(point.parts)));
  return all;
}

}  // namespace

Outcome<> Environment::require(host::Feature feature) const {
  if (!assumes_present()) TRY(host.require(feature));
  return {};
}

std::span<const Family* const> families() { return kFamilies; }

const Family* find_family(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const Family* family : families()) {
    if (family->name == lower || std::ranges::count(split(family->aliases, ' '), name) != 0) return family;
  }
  return nullptr;
}

Outcome<Matches> match_family(const Family& family, std::span<const std::string> parts,
                              const Environment& env) {
  const std::string usage = fmt::format("write {}", family.usage);
  if (parts.size() < family.min_parts)
    return malformed(fmt::format("this {} probe is incomplete", family.name), usage);
  if (parts.size() > family.max_parts) {
    return malformed(fmt::format("this {} probe has too many parts", family.name), usage);
  }
  Outcome<Matches> matches = family.match(parts, env);
  if (!matches) {
    Problem& problem = matches.error();
    if (problem.kind == Problem::Kind::kMalformed && problem.help.empty()) problem.help = usage;
    return matches;
  }
  const bool from_wildcard = has_wildcard(join_parts(parts));
  for (Match& match : *matches) {
    if (match.family == nullptr) match.family = &family;
    match.site.from_wildcard = from_wildcard;
    if (match.entry) match.entry->site.from_wildcard = from_wildcard;
  }
  return matches;
}

Outcome<Matches> match_attach_point(const AttachPoint& point, const Environment& env) {
  if (has_wildcard(point.provider)) return match_any_family(point, env);
  const Family* family = find_family(point.provider);
  if (family == nullptr) return unknown_family(point);
  AttachPoint whole = point;
  supply_binary(whole, env.options.viewer(), env.host);
  return match_family(*family, whole.parts, env);
}

}  // namespace sonde::sites

// software and hardware.

#include <linux/perf_event.h>

#include <limits>

#include "base/text.h"
#include "host/kernel/perf_events.h"
#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

constexpr uint64_t kDefaultPeriod = 1'000'000;

struct Sampling {
  std::string written;  // ":100", or empty
  uint64_t period = 0;
  uint64_t frequency = 0;
};

Outcome<Sampling> parse_sampling(std::string_view text) {
  if (text.empty() || text == "*") return Sampling{};
  const bool is_rate = text.ends_with("hz");
  const uint64_t count = TRY(parse_count(text.substr(0, text.size() - (is_rate ? 2 : 0)), "count"));
  if (count == 0) return malformed("the count must be above zero");
  if (count > std::numeric_limits<int64_t>::max()) return malformed("this count is too large");
  if (is_rate) return Sampling{.written = fmt::format(":{}hz", count), .frequency = count};
  return Sampling{.written = fmt::format(":{}", count), .period = count};
}

Match event_match(std::string_view family, const std::string& event, const Sampling& sampling) {
  Match match{.hook = artifact::Hook::kPerfEvent,
              .site = {.name = fmt::format("{}:{}{}", family, event, sampling.written),
                       .symbol = event,
                       .period = sampling.period,
                       .frequency = sampling.frequency},
              .listed_as = fmt::format("{}:{}:", family, event)};
  if (sampling.written.empty()) {
    const host::GenericEvent* generic = host::find_generic_event(event);
    match.site.period = generic == nullptr ? kDefaultPeriod : generic->default_period;
  }
  return match;
}

Outcome<Matches> match_pattern(std::string_view family, const std::string& pattern, const Sampling& sampling,
                               const Environment& env) {
  Matches matches;
  for (const host::GenericEvent& event : host::generic_events()) {
    if ((event.type == PERF_TYPE_SOFTWARE) != (family == "software")) continue;
    for (const std::string& name : {event.name, event.alias}) {
      if (name.empty() || !wildcard_match(pattern, name)) continue;
      if (!env.assumes_present() && !env.host.check_counter(name)) break;
      matches.push_back(event_match(family, name, sampling));
      if (!env.is_listing) break;  // under both names it would fire twice
    }
  }
  if (!matches.empty()) return matches;
  if (family == "hardware") TRY(env.require(host::Feature::kHardwareCounters));
  return missing(fmt::format("no {} event of this machine matches '{}'", family, pattern));
}

Outcome<Matches> match_event(std::string_view family, std::span<const std::string> parts,
                             const Environment& env) {
  // An event's name may have colons of its own: "cycles:u", "INST_RETIRED:ANY_P".
  const std::string& last = parts.back();
  const bool has_count =
      parts.size() > 1 && (last.empty() || last == "*" || last[0] == '-' || starts_with_digit(last));
  const Sampling sampling = TRY(parse_sampling(has_count ? last : ""));
  const std::string event = join_parts(parts.first(parts.size() - (has_count ? 1 : 0)));
  if (has_wildcard(event)) return match_pattern(family, event, sampling, env);

  perf_event_attr attr{};
  if (const Result<> encoded = host::encode_perf_event(event, attr); !encoded) {
    if (parts.size() > 1 && host::find_generic_event(parts[0]) != nullptr) TRY(parse_count(last, "count"));
    return malformed(fmt::format("unknown {} event '{}'", family, event), encoded.error().help);
  }
  const std::string_view kind = attr.type == PERF_TYPE_SOFTWARE ? "software" : "hardware";
  if (kind != family) {
    return malformed(fmt::format("'{}' is a {} event", event, kind),
                     fmt::format("write {}:{}", kind, join_parts(parts)));
  }
  if (!env.assumes_present()) TRY(env.host.check_counter(event));
  return Matches{event_match(family, event, sampling)};
}

Outcome<Matches> match_software(std::span<const std::string> parts, const Environment& env) {
  return match_event("software", parts, env);
}

Outcome<Matches> match_hardware(std::span<const std::string> parts, const Environment& env) {
  return match_event("hardware", parts, env);
}

}  // namespace

const Family kSoftware{.name = "software",
                       .aliases = "s",
                       .summary = "Once in so many software events of the kernel, such as page faults.",
                       .usage = "software:EVENT, software:EVENT:COUNT or software:EVENT:99hz",
                       .search = "{}",
                       .min_parts = 1,
                       .max_parts = 3,
                       .match = match_software};

const Family kHardware{.name = "hardware",
                       .aliases = "h",
                       .summary = "Once in so many events of the processor, such as cache misses.",
                       .usage = "hardware:EVENT, hardware:EVENT:COUNT or hardware:EVENT:99hz",
                       .search = "{}",
                       .min_parts = 1,
                       .max_parts = 16,
                       .match = match_hardware};

}  // namespace sonde::sites

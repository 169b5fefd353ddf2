// interval and profile.

#include <limits>

#include "base/clock.h"
#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

using artifact::Hook;

constexpr uint64_t kMicrosecond = 1000;

Outcome<uint64_t> nanoseconds_in(std::string_view unit) {
  if (unit == "s") return kSecond;
  if (unit == "ms") return kSecond / 1000;
  if (unit == "us") return kMicrosecond;
  return malformed(fmt::format("unknown unit of time '{}'", unit), "the units are s, ms, us and hz");
}

template <Hook kHook>
Outcome<Matches> match_timer(std::span<const std::string> parts, const Environment& /*env*/) {
  const std::string_view family = kHook == Hook::kInterval ? "interval" : "profile";
  const bool has_unit = parts.size() == 2;
  if (has_unit && starts_with_digit(parts[0])) {
    return malformed("the unit comes before the number",
                     fmt::format("write {}:{}:{}", family, parts[1], parts[0]));
  }
  if (!has_unit && starts_with_digit(parts[0]) && parts[0].ends_with("hz")) {
    return malformed("a rate is written with its unit first",
                     fmt::format("write {}:hz:{}", family, parts[0].substr(0, parts[0].size() - 2)));
  }
  const bool is_rate = has_unit && parts[0] == "hz";
  const uint64_t unit = has_unit && !is_rate ? TRY(nanoseconds_in(parts[0])) : 1;
  const uint64_t count = TRY(parse_count(parts.back(), is_rate ? "rate" : "period"));
  if (count == 0) return malformed(fmt::format("the {} must be above zero", is_rate ? "rate" : "period"));
  if (count > std::numeric_limits<int64_t>::max() / unit) return malformed("this period is too long");

  artifact::Site site{.period = is_rate ? kSecond / count : count * unit};
  if (site.period < kMicrosecond) {
    return malformed(
        "the period must be at least a microsecond",
        has_unit ? "" : fmt::format("a bare number is nanoseconds; for seconds write {}:{}s", family, count));
  }
  site.name =
      fmt::format("{}:{}:{}", family, has_unit ? parts[0] : "us", has_unit ? count : count / kMicrosecond);
  if (is_rate && kHook == Hook::kProfile) {
    site.period = 0;
    site.frequency = count;
  }
  return Matches{{.hook = kHook, .site = std::move(site)}};
}

}  // namespace

const Family kInterval{.name = "interval",
                       .aliases = "i",
                       .summary = "At a fixed rate, on one CPU.",
                       .usage = "interval:1s, interval:ms:100 or interval:hz:10",
                       .min_parts = 1,
                       .max_parts = 2,
                       .match = match_timer<Hook::kInterval>};

const Family kProfile{.name = "profile",
                      .aliases = "p",
                      .summary = "At a fixed rate, on every CPU.",
                      .usage = "profile:hz:99, profile:ms:10 or profile:10ms",
                      .min_parts = 1,
                      .max_parts = 2,
                      .match = match_timer<Hook::kProfile>};

}  // namespace sonde::sites

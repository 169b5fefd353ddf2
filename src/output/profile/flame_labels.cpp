#include "output/profile/flame_labels.h"

#include <fmt/format.h>

#include <set>

#include "base/clock.h"
#include "output/print/clock.h"

namespace sonde::output {

std::string short_name(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  constexpr std::string_view kOperator = "operator";
  std::string kept;
  int depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    const char next = name[at];
    if (depth == 0 && name.substr(at).starts_with(kAnonymous)) {
      at += kAnonymous.size() - 1;
    } else if (depth == 0 && name.substr(at).starts_with(kOperator) &&
               (kept.empty() || kept.ends_with(':'))) {
      // Its own name may have brackets and spaces.
      const size_t parameters = name.find('(', at + kOperator.size() + 1);
      return kept + std::string(name.substr(at, parameters - at));
    } else if (next == '<' || next == '(' || next == '[') {
      ++depth;
    } else if (next == '>' || next == ')' || next == ']') {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && next == ' ') {
      // A result comes before the name, and qualifiers after the parameters.
      const bool is_qualifier = at > 0 && name[at - 1] == ')';
      if (is_qualifier && !name.substr(at).starts_with(" const::")) break;
      if (is_qualifier) at += std::string_view("const").size();
      if (!is_qualifier) kept.clear();
    } else if (depth == 0) {
      kept += next;
    }
  }
  return kept.empty() ? std::string(name) : kept;
}

WeightUnit unit_of(const Profile& profile, const Recording& recording) {
  std::set<std::string_view> units;
  for (const Profile::Measure& measure : profile.measures()) {
    if (measure.is_main) units.insert(measure.unit);
  }
  const std::string_view unit = units.size() == 1 ? *units.begin() : "";
  if (unit == "count") return {recording.period != 0 ? "samples" : "events"};
  if (unit == "nanoseconds") return {"ms", 1e-6};
  if (unit == "microseconds") return {"ms", 1e-3};
  return {unit == "milliseconds" ? "ms" : unit};
}

std::string weight_text(uint64_t weight, const WeightUnit& unit) {
  const std::string number = unit.scale == 1
                                 ? std::to_string(weight)
                                 : fmt::format("{:.3f}", static_cast<double>(weight) * unit.scale);
  return unit.name.empty() ? number : fmt::format("{} {}", number, unit.name);
}

std::string subtitle(const Recording& recording, const std::string& total) {
  Buffer start;
  put_time(start, "%Y-%m-%d %H:%M:%S", recording.start);
  return fmt::format("{} in {:.1f} s from {}: {}", total, static_cast<double>(recording.duration) / kSecond,
                     start.view(), recording.target.empty() ? "all processes" : recording.target);
}

}  // namespace sonde::output

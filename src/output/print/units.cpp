#include "output/print/units.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/text.h"
#include "output/print/text.h"

namespace sonde::output {
namespace {

struct Unit {
  std::string_view name;
  std::string_view symbol;
  std::string_view other_spelling;
  uint64_t nanoseconds = 0;
};

constexpr auto kUnits = std::to_array<Unit>({
    {"bytes", "bytes", "bytes", 0},
    {"nanoseconds", "ns", "nsecs", 1},
    {"microseconds", "us", "usecs", 1000},
    {"milliseconds", "ms", "msecs", kMillisecond},
});
constexpr Unit kSeconds{.symbol = "s", .nanoseconds = kSecond};

}  // namespace

std::string_view unit_of(const artifact::Map& map, const artifact::Column* column) {
  if (column != nullptr && column->is_in_nanoseconds) return "nanoseconds";
  const std::string_view name = column == nullptr || column->name.empty() ? map.name : column->name;
  const std::string word = lower_case(name.substr(name.find_last_of("@._") + 1));
  for (const Unit& unit : kUnits) {
    if (word == unit.name || word == unit.symbol || word == unit.other_spelling) return unit.name;
  }
  return {};
}

uint64_t nanoseconds_in(std::string_view unit) {
  const auto* const found = std::ranges::find(kUnits, unit, &Unit::name);
  return found == kUnits.end() ? 0 : found->nanoseconds;
}

void put_duration(Buffer& out, __int128 nanoseconds, uint64_t least_unit) {
  if (nanoseconds < 0) out.put('-');
  const __int128 length = nanoseconds < 0 ? -nanoseconds : nanoseconds;
  const auto tenths_of = [&](const Unit& unit) {
    return ((length * 10) + (unit.nanoseconds / 2)) / unit.nanoseconds;
  };
  const auto* const fitting = std::ranges::find_if(
      kUnits, [&](const Unit& unit) { return unit.nanoseconds >= least_unit && tenths_of(unit) < 10'000; });
  const Unit& unit = fitting == kUnits.end() ? kSeconds : *fitting;
  put_number(out, tenths_of(unit) / 10);
  if (unit.nanoseconds > 1) {
    out.put('.');
    put_number(out, tenths_of(unit) % 10);
  }
  out.put(' ');
  out.put(unit.symbol);
}

}  // namespace sonde::output

#include "output/print/clock.h"

#include <ctime>
#include <string>

#include "base/clock.h"

namespace sonde::output {

namespace {

// The quickest of a few readings is the one that nothing interrupted.
uint64_t measure_boot() {
  uint64_t boot = 0;
  uint64_t quickest = UINT64_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const uint64_t before = now(CLOCK_REALTIME);
    const uint64_t since_boot = now(CLOCK_BOOTTIME);
    const uint64_t took = now(CLOCK_REALTIME) - before;
    if (took < quickest) {
      quickest = took;
      boot = before + (took / 2) - since_boot;
    }
  }
  return boot;
}

std::string with_microseconds(std::string_view format, uint64_t microseconds) {
  std::string result;
  for (size_t i = 0; i < format.size(); ++i) {
    if (format.substr(i, 2) == "%f") {
      result += std::to_string(1'000'000 + microseconds).substr(1);
      ++i;
      continue;
    }
    result += format[i];
    if (format[i] == '%' && i + 1 < format.size()) result += format[++i];
  }
  return result;
}

}  // namespace

uint64_t wall_time() { return now(CLOCK_REALTIME); }

uint64_t wall_time_of(uint64_t boot_time) {
  // Measured once, so that one timestamp always prints the same.
  static const uint64_t boot = measure_boot();
  return boot + boot_time;
}

void put_time(Buffer& out, std::string_view format, uint64_t wall_time, Zone zone) {
  const auto seconds = static_cast<time_t>(wall_time / kSecond);
  tm parts{};
  (zone == Zone::kUtc ? gmtime_r : localtime_r)(&seconds, &parts);
  const std::string expanded = with_microseconds(format, wall_time % kSecond / 1000);
  const size_t start = out.size();
  const size_t room = 256 + (expanded.size() * 16);
  out.truncate(start + strftime(out.extend(room), room, expanded.c_str(), &parts));
}

}  // namespace sonde::output

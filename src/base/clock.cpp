#include "base/clock.h"

#include <cstdlib>
#include <string>
#include <string_view>

#include "base/file.h"

namespace sonde {
namespace {

uint64_t in_nanoseconds(int64_t seconds, int64_t nanoseconds) {
  return (static_cast<uint64_t>(seconds) * kSecond) + static_cast<uint64_t>(nanoseconds);
}

// A line of the file is a clock's name, seconds and nanoseconds.
uint64_t namespace_offset(std::string_view name) {
  static const std::string offsets = read_file("/proc/self/timens_offsets").value_or("");
  const size_t line = offsets.find(name);
  if (line == std::string::npos) return 0;
  char* rest = nullptr;
  const int64_t seconds = std::strtoll(&offsets[line + name.size()], &rest, 10);
  return in_nanoseconds(seconds, std::strtoll(rest, nullptr, 10));
}

}  // namespace

uint64_t now(clockid_t clock) {
  static const uint64_t kMonotonicOffset = namespace_offset("monotonic");
  static const uint64_t kBootOffset = namespace_offset("boottime");
  timespec time{};
  clock_gettime(clock, &time);
  const uint64_t local = in_nanoseconds(time.tv_sec, time.tv_nsec);
  if (clock == CLOCK_MONOTONIC) return local - kMonotonicOffset;
  return clock == CLOCK_BOOTTIME ? local - kBootOffset : local;
}

void sleep_for(uint64_t nanoseconds) {
  const timespec time{.tv_sec = static_cast<time_t>(nanoseconds / kSecond),
                      .tv_nsec = static_cast<long>(nanoseconds % kSecond)};
  nanosleep(&time, nullptr);
}

}  // namespace sonde

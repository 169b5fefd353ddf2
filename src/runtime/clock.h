#pragma once

#include <cstdint>
#include <ctime>

namespace sonde::runtime {

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kSecond = 1'000'000'000;

inline uint64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return (static_cast<uint64_t>(time.tv_sec) * kSecond) + static_cast<uint64_t>(time.tv_nsec);
}

inline void sleep_for(uint64_t nanoseconds) {
  const timespec time{.tv_sec = static_cast<time_t>(nanoseconds / kSecond),
                      .tv_nsec = static_cast<long>(nanoseconds % kSecond)};
  nanosleep(&time, nullptr);
}

}  // namespace sonde::runtime

#pragma once

#include <cstdint>
#include <ctime>

#include "base/kernel_time.h"

namespace sonde::runtime {

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kSecond = 1'000'000'000;

inline uint64_t now(clockid_t clock = CLOCK_MONOTONIC) { return kernel_time(clock); }

inline void sleep_for(uint64_t nanoseconds) {
  const timespec time{.tv_sec = static_cast<time_t>(nanoseconds / kSecond),
                      .tv_nsec = static_cast<long>(nanoseconds % kSecond)};
  nanosleep(&time, nullptr);
}

}  // namespace sonde::runtime

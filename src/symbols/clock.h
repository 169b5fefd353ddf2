#pragma once

#include <cstdint>
#include <ctime>

namespace sonde::symbols {

inline constexpr uint64_t kSecond = 1'000'000'000;

// The clock of abi::Image.
inline uint64_t monotonic_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (static_cast<uint64_t>(time.tv_sec) * kSecond) + static_cast<uint64_t>(time.tv_nsec);
}

}  // namespace sonde::symbols

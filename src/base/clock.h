#pragma once

#include <cstdint>
#include <ctime>

// All times are in nanoseconds.
namespace sonde {

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kSecond = 1'000'000'000;

// A clock as probes and perf events see it: without the offset of a time namespace.
uint64_t now(clockid_t clock = CLOCK_MONOTONIC);

// A signal ends the sleep early.
void sleep_for(uint64_t nanoseconds);

}  // namespace sonde

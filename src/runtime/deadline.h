#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace sonde::runtime {

inline constexpr uint64_t kNever = UINT64_MAX;

// A duration of zero, as an option that was not given has, never ends.
inline uint64_t after(uint64_t start, uint64_t duration) {
  return duration == 0 || duration > kNever - start ? kNever : start + duration;
}

// Zero if the deadline has passed.
inline uint64_t time_until(uint64_t deadline) { return deadline - std::min(deadline, now()); }

}  // namespace sonde::runtime

#pragma once

#include <cstdint>

#include "base/kernel_time.h"

namespace sonde::symbols {

inline constexpr uint64_t kSecond = 1'000'000'000;

// The clock of abi::Image.
inline uint64_t monotonic_now() { return kernel_time(CLOCK_MONOTONIC); }

}  // namespace sonde::symbols

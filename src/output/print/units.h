#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "artifact/map.h"
#include "output/print/buffer.h"

namespace sonde::output {

enum class Durations : uint8_t { kAsNumbers, kReadable };

// Of the values that go into a column, or into a map that has none: "nanoseconds", "microseconds",
// "milliseconds" or "bytes". Empty if neither the compiler nor the last word of a name such as @wait_us
// tells.
std::string_view unit_of(const artifact::Map& map, const artifact::Column* column);
// 0 unless it is a unit of time.
uint64_t nanoseconds_in(std::string_view unit);

// "412 ns", "50.2 ms", "1.5 s". It uses no unit of fewer nanoseconds than `least_unit`.
void put_duration(Buffer& out, __int128 nanoseconds, uint64_t least_unit = 1);

}  // namespace sonde::output

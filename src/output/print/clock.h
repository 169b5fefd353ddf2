#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "output/print/buffer.h"

// Times are in nanoseconds. Wall time counts from 1970.
namespace sonde::output {

uint64_t wall_time();
uint64_t wall_time_of(uint64_t boot_time);

enum class Zone : uint8_t { kLocal, kUtc };

// As strftime, and %f for microseconds.
void put_time(Buffer& out, std::string_view format, uint64_t wall_time, Zone zone = Zone::kLocal);

}  // namespace sonde::output

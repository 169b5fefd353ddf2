#pragma once

#include <cstdint>
#include <ctime>

namespace sonde {

// Nanoseconds of a clock as probes and perf events see it: without the offset of a time namespace.
uint64_t kernel_time(clockid_t clock);

}  // namespace sonde

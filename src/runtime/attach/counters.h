#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "host/host.h"

namespace sonde::runtime {

// Opens the events of counter() on one CPU, and gives them in the same order, counting.
//
// The kernel runs the counters of a group at the same times, so that their ratios are true even when they
// take turns with others. Software events are one group and hardware events another, as the former never
// have to wait. Hardware events that do not fit the PMU together make several.
Result<std::vector<Fd>> open_counters_on(int cpu, const std::vector<std::string>& events, host::Host& host);

}  // namespace sonde::runtime

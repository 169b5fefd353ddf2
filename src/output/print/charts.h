#pragma once

#include <cstdint>

#include "output/data/aggregate.h"
#include "output/print/buffer.h"

namespace sonde::output {

// A line with a bar for each bucket of a hist or an lhist. Unless `unit` is 0, its values are durations of
// that many nanoseconds each.
void put_histogram(Buffer& out, const Aggregate& histogram, uint64_t divisor, uint64_t unit);

// The plot of a tseries, with time running down.
void put_series(Buffer& out, const Aggregate& series);

// The wall time at which an interval of a tseries began, followed by `digits` digits of its second.
void put_interval_start(Buffer& out, const artifact::Column& column, uint64_t interval,
                        std::string_view format, size_t digits);

}  // namespace sonde::output

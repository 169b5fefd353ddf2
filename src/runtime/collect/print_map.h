#pragma once

#include <cstdint>

#include "output/data/snapshot.h"
#include "runtime/run_context.h"

namespace sonde::runtime {

// Gives a map's rows to the sink, and shows progress if naming their addresses is slow. A `top` or
// `divisor` of zero is none.
void print_map(const RunContext& context, const output::Snapshot& rows, uint64_t top = 0,
               uint64_t divisor = 0);

// For the script's own print(), under which an empty map without keys or buckets shows as zero.
void print_requested_map(const RunContext& context, const output::Snapshot& rows, uint64_t top,
                         uint64_t divisor);

}  // namespace sonde::runtime

#pragma once

#include <cstdint>

#include "output/print/rows.h"
#include "output/sinks/writer.h"

namespace sonde::output {

// Both print nothing for no rows. `divisor` is at least one.
void print_map_text(Writer& out, const Rows& rows, ValuePrinter& values, uint64_t divisor, Style style);
void print_map_json(Writer& out, const Rows& rows, ValuePrinter& values, uint64_t divisor);

}  // namespace sonde::output

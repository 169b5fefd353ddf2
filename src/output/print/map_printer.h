#pragma once

#include <cstdint>
#include <string_view>

#include "output/print/rows.h"
#include "output/print/units.h"
#include "output/sinks/writer.h"

namespace sonde::output {

// Both print nothing for no rows. `divisor` is at least one.
void print_map_text(Writer& out, const Rows& rows, ValuePrinter& values, uint64_t divisor, Style style,
                    Durations durations = Durations::kAsNumbers);
// `members` are JSON text that follows the type of the record.
void print_map_json(Writer& out, const Rows& rows, ValuePrinter& values, uint64_t divisor,
                    std::string_view members = {});

}  // namespace sonde::output

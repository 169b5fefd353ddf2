#pragma once

#include <cstddef>

#include "output/data/snapshot.h"
#include "output/print/value_printer.h"

namespace sonde::output {

// With --every, the metrics add up each map's past intervals. Those totals are trimmed beyond this many rows.
inline constexpr size_t kMostTotals = 65'536;

// Adds the interval that comes after `totals`. If the script has cleared or zeroed the map between the two,
// the totals start again.
void add_interval(Snapshot& totals, const Snapshot& rows);

// Keeps the greatest half of kMostTotals series, and says how many others it has forgotten.
//
// That is more than a page shows. So a series that comes back is shown again only once it has outgrown the
// smallest of the page, which is at least what it had before: a count that is shown never falls.
size_t trim_totals(Snapshot& totals, ValuePrinter& values);

}  // namespace sonde::output

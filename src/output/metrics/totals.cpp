#include "output/metrics/totals.h"

#include "output/metrics/page.h"

namespace sonde::output {

size_t trim_totals(Snapshot& totals, ValuePrinter& values) {
  constexpr size_t kKept = kMostTotals / 2;
  static_assert(kKept > kMaxSeriesPerMap);
  // Rows with the same labels are one series, which would fall if only some of them were forgotten.
  const Snapshot series = merge_by_labels(totals, values);
  const Rows greatest(series, values, kKept);
  totals = greatest.to_snapshot();
  return greatest.full_size() - greatest.size();
}

}  // namespace sonde::output

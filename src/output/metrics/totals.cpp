#include "output/metrics/totals.h"

#include "output/metrics/page.h"

namespace sonde::output {

void add_interval(Snapshot& totals, const Snapshot& rows) {
  if (rows.interval != totals.interval + 1) totals = Snapshot(rows.map());
  totals.merge(rows);
  totals.interval = rows.interval;
}

size_t trim_totals(Snapshot& totals, ValuePrinter& values) {
  constexpr size_t kKept = kMostTotals / 2;
  static_assert(kKept > kMaxSeriesPerMap);
  // Rows with the same labels are one series, which would fall if only some of them were forgotten.
  const Snapshot series = merge_by_labels(totals, values);
  const Rows greatest(series, values, kKept);
  const uint64_t interval = totals.interval;
  totals = greatest.to_snapshot();
  totals.interval = interval;
  return greatest.full_size() - greatest.size();
}

}  // namespace sonde::output

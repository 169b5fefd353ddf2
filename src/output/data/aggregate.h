#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "artifact/map.h"
#include "output/data/snapshot.h"

namespace sonde::output {

// Holds any signed or unsigned 64-bit integer.
using Wide = __int128;

inline Wide widen(uint64_t bits, bool is_signed) {
  return is_signed ? Wide{static_cast<int64_t>(bits)} : Wide{bits};
}

// A page of a tseries.
struct Interval {
  uint64_t number;
  uint64_t value;
  uint64_t count;
  uint64_t time;
};

struct Bucket {
  uint32_t index = 0;
  uint64_t count = 0;
};

// The values from `low` up to but excluding `high`. The outermost buckets lack one of them.
struct BucketRange {
  std::optional<Wide> low;
  std::optional<Wide> high;
};

// Of a hist or an lhist.
BucketRange bucket_range(const artifact::Column& column, uint32_t index);

struct Quantile {
  std::string_view name;
  std::string_view fraction;
  uint32_t per_mille;
};
inline constexpr std::array<Quantile, 4> kQuantiles{
    {{"p50", "0.5", 500}, {"p90", "0.9", 900}, {"p99", "0.99", 990}, {"p99.9", "0.999", 999}}};

// One of the numbers that stand for an aggregation.
struct Figure {
  std::string_view name;  // empty if it is the only one
  Wide value = 0;
};

// What one column of one row of a snapshot says.
class Aggregate {
 public:
  struct Point {
    uint64_t interval = 0;
    Wide value = 0;
  };

  Aggregate(const Snapshot& snapshot, size_t row, const artifact::Column& column)
      : snapshot_(&snapshot), column_(&column), row_(row) {}

  [[nodiscard]] const artifact::Column& column() const { return *column_; }
  [[nodiscard]] bool is_scalar() const;
  [[nodiscard]] bool is_histogram() const;
  [[nodiscard]] bool is_series() const { return column_->kind == artifact::Column::Kind::kTseries; }

  // The value of a scalar, the average of stats, the count of a distribution or the last value of a
  // series: what rows are sorted by.
  [[nodiscard]] Wide value() const;
  [[nodiscard]] Wide total() const { return widen(cell(0), column_->is_signed); }
  [[nodiscard]] uint64_t count() const;
  // None for histograms and series. `divisor` is at least one, and applies to values, not to their count.
  [[nodiscard]] std::vector<Figure> figures(uint64_t divisor) const;
  // Those that are not empty, ascending.
  [[nodiscard]] std::vector<Bucket> buckets() const;
  // As buckets(), with the empty ones between them, and the counts divided.
  [[nodiscard]] std::vector<Bucket> bucket_run(uint64_t divisor) const;
  [[nodiscard]] std::array<Wide, kQuantiles.size()> quantiles() const;
  // The intervals of a series that have a value, oldest first.
  [[nodiscard]] std::vector<Point> points() const;

 private:
  [[nodiscard]] uint64_t cell(size_t index) const {
    return snapshot_->cells(row_)[column_->first_cell + index];
  }
  [[nodiscard]] Wide extreme(size_t index, bool is_min) const;

  const Snapshot* snapshot_;
  const artifact::Column* column_;
  size_t row_;
};

// Truncates, and spares the slow 128-bit division where there is nothing to do.
inline Wide divide(Wide value, uint64_t divisor) { return divisor <= 1 ? value : value / divisor; }

}  // namespace sonde::output

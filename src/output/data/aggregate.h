#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "artifact/map.h"
#include "base/bytes.h"
#include "output/data/snapshot.h"

namespace sonde::output {

// Holds any signed or unsigned 64-bit integer.
using Wide = __int128;

inline Wide widen(uint64_t bits, bool is_signed) {
  return is_signed ? Wide{static_cast<int64_t>(bits)} : Wide{bits};
}

// The value that the cell of a minimum or a maximum stands for.
inline Wide unmask_extreme(const artifact::Column& column, uint64_t cell, bool is_min) {
  return widen(cell ^ artifact::extreme_mask(is_min, column.is_signed), column.is_signed);
}

struct Bucket {
  uint32_t index = 0;
  uint64_t count = 0;
};

// The values from `low` up to but excluding `high`. The outermost buckets lack one of them.
struct BucketRange {
  std::optional<Wide> low;
  std::optional<Wide> high;
};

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

// The value of a series in one interval.
struct Point {
  uint64_t interval = 0;
  Wide value = 0;
};

class Aggregate;

// What a kind of aggregation says, and how each format shows it. presentation.cpp has them all.
struct Presentation {
  enum class Shape : uint8_t { kNumber, kFigures, kHistogram, kSeries };
  // The types of Prometheus.
  enum class Metric : uint8_t { kGauge, kCounter, kCounterIfUnsigned, kHistogram, kSummary };

  artifact::Column::Kind kind;
  Shape shape = Shape::kNumber;
  // The number that stands for it, and that rows are sorted by.
  Wide (*value)(const Aggregate& aggregate) = nullptr;
  bool counts_events = false;  // `value` is how many values it was given

  // For a summary or a histogram.
  uint64_t (*count)(const Aggregate& aggregate) = nullptr;
  Wide (*total)(const Aggregate& aggregate) = nullptr;
  std::array<Wide, kQuantiles.size()> (*quantiles)(const Aggregate& aggregate) = nullptr;
  // For Shape::kFigures.
  std::vector<Figure> (*figures)(const Aggregate& aggregate, uint64_t divisor) = nullptr;
  // For Shape::kHistogram.
  BucketRange (*bucket_range)(const artifact::Column& column, uint32_t index) = nullptr;
  uint32_t (*last_bucket)(const artifact::Column& column) = nullptr;  // it takes in any later ones
  bool is_logarithmic = false;

  std::string_view json_type = "map";
  std::string_view heading = "value";  // in a table, where the column has no name
  Metric metric = Metric::kGauge;
  Wide (*weight)(const Aggregate& aggregate) = nullptr;  // in a profile; null for `value`
};
const Presentation& presentation_of(const artifact::Column& column);

// Of a histogram.
inline BucketRange bucket_range(const artifact::Column& column, uint32_t index) {
  return presentation_of(column).bucket_range(column, index);
}

// What one column of one row of a snapshot says.
class Aggregate {
 public:
  Aggregate(const Snapshot& snapshot, size_t row, const artifact::Column& column)
      : snapshot_(&snapshot), column_(&column), presentation_(&presentation_of(column)), row_(row) {}

  [[nodiscard]] const artifact::Column& column() const { return *column_; }
  [[nodiscard]] bool is_scalar() const { return presentation_->shape == Presentation::Shape::kNumber; }
  [[nodiscard]] bool is_histogram() const { return presentation_->shape == Presentation::Shape::kHistogram; }
  [[nodiscard]] bool is_series() const { return presentation_->shape == Presentation::Shape::kSeries; }

  // See Presentation.
  [[nodiscard]] Wide value() const { return presentation_->value(*this); }
  [[nodiscard]] Wide weight() const {
    return presentation_->weight != nullptr ? presentation_->weight(*this) : value();
  }
  [[nodiscard]] Wide total() const { return presentation_->total(*this); }
  [[nodiscard]] uint64_t count() const { return presentation_->count(*this); }
  [[nodiscard]] auto quantiles() const { return presentation_->quantiles(*this); }
  // None for histograms and series. `divisor` is at least one, and applies to values, not to their count.
  [[nodiscard]] std::vector<Figure> figures(uint64_t divisor) const;

  // The cells before its buckets, as their struct in artifact/map.h.
  template <typename Cells>
  [[nodiscard]] Cells cells() const {
    return read_as<Cells>(snapshot_->value(row_), column_->first_cell * sizeof(uint64_t));
  }
  // Those that are not empty, ascending.
  [[nodiscard]] std::vector<Bucket> buckets() const;
  // As buckets(), with the empty ones between them, and the counts divided.
  [[nodiscard]] std::vector<Bucket> bucket_run(uint64_t divisor) const;
  // The intervals of a series that have a value, oldest first.
  [[nodiscard]] std::vector<Point> points() const;

 private:
  const Snapshot* snapshot_;
  const artifact::Column* column_;
  const Presentation* presentation_;
  size_t row_;
};

// Truncates, and spares the slow 128-bit division where there is nothing to do.
inline Wide divide(Wide value, uint64_t divisor) { return divisor <= 1 ? value : value / divisor; }

}  // namespace sonde::output

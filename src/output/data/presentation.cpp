// What each kind of aggregation says, and how each format shows it.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/uint256.h"
#include "output/data/aggregate.h"

namespace sonde::output {
namespace {

using artifact::Column;
using artifact::MeanCells;
using artifact::QuantileCells;
using Metric = Presentation::Metric;
using Shape = Presentation::Shape;

template <typename Cells>
Wide total_in(const Aggregate& aggregate) {
  return widen(aggregate.cells<Cells>().total, aggregate.column().is_signed);
}

// avg() and stats()

uint64_t mean_count(const Aggregate& aggregate) { return aggregate.cells<MeanCells>().count; }

Wide mean_of(const Aggregate& aggregate) {
  const uint64_t count = mean_count(aggregate);
  return count == 0 ? 0 : divide(total_in<MeanCells>(aggregate), count);
}

std::vector<Figure> stats_figures(const Aggregate& stats, uint64_t divisor) {
  return {{"count", stats.count()}, {"average", divide(stats.value(), divisor)}, {"total", stats.total()}};
}

// min() and max()

template <bool kIsMin>
Wide extreme_of(const Aggregate& aggregate) {
  const auto cells = aggregate.cells<artifact::ExtremeCells>();
  return cells.is_written == 0 ? 0 : unmask_extreme(aggregate.column(), cells.masked, kIsMin);
}

// hist() and lhist()

uint64_t count_in_buckets(const Aggregate& aggregate) {
  uint64_t count = 0;
  for (const Bucket& bucket : aggregate.buckets()) count += bucket.count;
  return count;
}

Wide count_as_value(const Aggregate& aggregate) { return aggregate.count(); }

// The least value of a hist's bucket `index`, from 1.
Wide hist_floor(uint32_t bits, uint32_t index) {
  const uint32_t rank = index - 1;
  if (rank < (2U << bits)) return rank;
  const uint32_t leading = (1U << bits) | (rank & ((1U << bits) - 1));
  return Wide{leading} << ((rank >> bits) - 1);
}

BucketRange hist_range(const Column& column, uint32_t index) {
  if (index == 0) return {.high = 0};
  return {.low = hist_floor(column.bits, index), .high = hist_floor(column.bits, index + 1)};
}

// The bucket of an lhist that has no upper bound. As in bpftrace, it takes in a last step that is short.
uint32_t open_bucket(const Column& column) {
  return static_cast<uint32_t>((Wide{column.max} - column.min) / column.step) + 1;
}

BucketRange lhist_range(const Column& column, uint32_t index) {
  if (index == 0) return {.high = column.min};
  const Wide low = column.min + (Wide{column.step} * (std::min(index, open_bucket(column)) - 1));
  if (index >= open_bucket(column)) return {.low = low};
  return {.low = low, .high = low + column.step};
}

// quantiles()

Wide least_of(const Aggregate& aggregate) {
  return unmask_extreme(aggregate.column(), aggregate.cells<QuantileCells>().masked_least, true);
}

Wide greatest_of(const Aggregate& aggregate) {
  return unmask_extreme(aggregate.column(), aggregate.cells<QuantileCells>().masked_greatest, false);
}

// No value of the bucket is farther from its middle than 1 part in 2^(kQuantileBits + 1).
Wide quantile_bucket_middle(uint32_t index, bool is_signed) {
  constexpr uint32_t kHalf = artifact::hist_bucket_count(artifact::kQuantileBits);
  const uint32_t within = index % kHalf;
  if (within == 0) return Wide{3} << 62;
  const Wide low = hist_floor(artifact::kQuantileBits, within);
  const Wide high = hist_floor(artifact::kQuantileBits, within + 1);
  const auto middle = static_cast<uint64_t>((low + high) / 2);
  return index < kHalf ? Wide{middle} : widen(~middle, is_signed);
}

std::array<Wide, kQuantiles.size()> quantiles_of(const Aggregate& aggregate) {
  std::vector<std::pair<Wide, uint64_t>> counts;
  Wide values = 0;
  for (const Bucket& bucket : aggregate.buckets()) {
    counts.emplace_back(quantile_bucket_middle(bucket.index, aggregate.column().is_signed), bucket.count);
    values += bucket.count;
  }
  std::array<Wide, kQuantiles.size()> found{};
  if (values == 0) return found;
  std::ranges::sort(counts);

  const Wide least = least_of(aggregate);
  const Wide greatest = greatest_of(aggregate);
  auto next = counts.begin();
  Wide seen = next->second;
  for (size_t i = 0; i < found.size(); ++i) {
    const Wide rank = ((values * kQuantiles[i].per_mille) + 999) / 1000;
    while (seen < rank) seen += (++next)->second;
    found[i] = next->first;
    // A live map can be read between the update of a bucket and that of the extremes.
    if (least <= greatest) found[i] = rank == values ? greatest : std::clamp(found[i], least, greatest);
  }
  return found;
}

std::vector<Figure> quantile_figures(const Aggregate& aggregate, uint64_t divisor) {
  const uint64_t values = aggregate.count();
  std::vector<Figure> figures{{"count", values},
                              {"min", values == 0 ? 0 : divide(least_of(aggregate), divisor)}};
  const auto found = quantiles_of(aggregate);
  for (size_t i = 0; i < found.size(); ++i)
    figures.push_back({kQuantiles[i].name, divide(found[i], divisor)});
  figures.push_back({"max", values == 0 ? 0 : divide(greatest_of(aggregate), divisor)});
  return figures;
}

// tseries()

Wide latest_value(const Aggregate& series) {
  const std::vector<Point> points = series.points();
  return points.empty() ? 0 : points.back().value;
}

// stddev()

// count^2 * variance is count * squares - distances^2. The result is the greatest number that, times the
// count and then squared, does not exceed that. It is below 2^63, and is found bit by bit.
Wide deviation_of(const Aggregate& aggregate) {
  const auto cells = aggregate.cells<artifact::DeviationCells>();
  const Uint256 count(cells.count);
  const Uint256 distances = Uint256(cells.above) - Uint256(cells.below);
  const Uint256 spread = (count * Uint256(cells.squares)) - (distances * distances);
  if (cells.count == 0 || spread.is_negative()) return 0;
  uint64_t deviation = 0;
  for (uint64_t bit = uint64_t{1} << 62; bit != 0; bit >>= 1) {
    const Uint256 root = count * Uint256(deviation | bit);
    if (!(spread - (root * root)).is_negative()) deviation |= bit;
  }
  return deviation;
}

constexpr auto kPresentations = std::to_array<Presentation>({
    {.kind = Column::Kind::kCount,
     .value = [](const Aggregate& aggregate) { return Wide{aggregate.cells<artifact::CountCells>().count}; },
     .counts_events = true,
     .heading = "count",
     .metric = Metric::kCounter},
    {.kind = Column::Kind::kSum, .value = total_in<artifact::SumCells>, .metric = Metric::kCounterIfUnsigned},
    {.kind = Column::Kind::kAvg, .value = mean_of, .json_type = "stats"},
    {.kind = Column::Kind::kStats,
     .shape = Shape::kFigures,
     .value = mean_of,
     .count = mean_count,
     .total = total_in<MeanCells>,
     .figures = stats_figures,
     .json_type = "stats",
     .metric = Metric::kSummary,
     .weight = total_in<MeanCells>},
    {.kind = Column::Kind::kMin, .value = extreme_of<true>},
    {.kind = Column::Kind::kMax, .value = extreme_of<false>},
    {.kind = Column::Kind::kHist,
     .shape = Shape::kHistogram,
     .value = count_as_value,
     .counts_events = true,
     .count = count_in_buckets,
     .total = total_in<artifact::HistogramCells>,
     .bucket_range = hist_range,
     .is_logarithmic = true,
     .json_type = "hist",
     .metric = Metric::kHistogram},
    {.kind = Column::Kind::kLhist,
     .shape = Shape::kHistogram,
     .value = count_as_value,
     .counts_events = true,
     .count = count_in_buckets,
     .total = total_in<artifact::HistogramCells>,
     .bucket_range = lhist_range,
     .last_bucket = open_bucket,
     .json_type = "hist",
     .metric = Metric::kHistogram},
    {.kind = Column::Kind::kQuantiles,
     .shape = Shape::kFigures,
     .value = count_as_value,
     .counts_events = true,
     .count = count_in_buckets,
     .total = total_in<QuantileCells>,
     .quantiles = quantiles_of,
     .figures = quantile_figures,
     .json_type = "quantiles",
     .metric = Metric::kSummary},
    {.kind = Column::Kind::kTseries, .shape = Shape::kSeries, .value = latest_value, .json_type = "tseries"},
    {.kind = Column::Kind::kStddev, .value = deviation_of, .json_type = "stats"},
});
static_assert(artifact::has_row_for_each_kind(kPresentations));

}  // namespace

const Presentation& presentation_of(const Column& column) {
  return kPresentations.at(static_cast<size_t>(column.kind));
}

}  // namespace sonde::output

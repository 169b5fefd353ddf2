#include "artifact/map.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/bytes.h"
#include "base/uint256.h"

namespace sonde::artifact {
namespace {

constexpr uint64_t kMostLinearBuckets = 1 << 20;
constexpr uint32_t kMostIntervals = 1 << 16;

void add_each(std::span<uint64_t> cells, std::string_view other) {
  for (size_t i = 0; i < cells.size(); ++i) cells[i] += read_as<uint64_t>(other, i * sizeof(uint64_t));
}

template <typename Cells, Cells (*kMerged)(const Cells&, const Cells&)>
void merge_as(std::span<uint64_t> cells, std::string_view other) {
  Cells ours{};
  std::memcpy(&ours, cells.data(), sizeof(Cells));
  const Cells both = kMerged(ours, read_as<Cells>(other));
  std::memcpy(cells.data(), &both, sizeof(Cells));
}

ExtremeCells merged_extremes(const ExtremeCells& a, const ExtremeCells& b) {
  return {.masked = std::max(a.masked, b.masked), .is_written = a.is_written | b.is_written};
}

QuantileCells merged_quantiles(const QuantileCells& a, const QuantileCells& b) {
  return {.total = a.total + b.total,
          .masked_least = std::max(a.masked_least, b.masked_least),
          .masked_greatest = std::max(a.masked_greatest, b.masked_greatest)};
}

// Measures b's values from a's reference. Each distance d becomes d + shift, and its square grows by
// shift * (2d + shift).
DeviationCells merged_deviations(const DeviationCells& a, const DeviationCells& b) {
  if (a.reference == 0 || b.reference == 0) return a.reference == 0 ? b : a;
  const Uint256 shift = Uint256(b.reference) - Uint256(a.reference);
  const Uint256 distances = Uint256(b.above) - Uint256(b.below);
  const Uint256 shifted = distances + (Uint256(b.count) * shift);
  const Uint256 squares = Uint256(a.squares) + Uint256(b.squares) + (shift * (distances + shifted));
  DeviationCells both = a;
  both.count += b.count;
  // It can be negative only if `b` was read halfway through an update.
  if (!squares.is_negative()) both.squares = squares.low_words<3>();
  if (shifted.is_negative()) {
    both.below = (Uint256(a.below) - shifted).low_words<2>();
  } else {
    both.above = (Uint256(a.above) + shifted).low_words<2>();
  }
  return both;
}

uint64_t linear_range(const Column& column) {
  return static_cast<uint64_t>(column.max) - static_cast<uint64_t>(column.min);
}

// Bucket 0 is for values below min, then comes one for each step, and the last is for max and above.
uint32_t linear_bucket_count(const Column& column) {
  return static_cast<uint32_t>(((linear_range(column) - 1) / static_cast<uint64_t>(column.step)) + 3);
}

bool has_valid_steps(const Column& column) {
  return column.step > 0 && column.max > column.min &&
         linear_range(column) / static_cast<uint64_t>(column.step) <= kMostLinearBuckets;
}

bool has_valid_intervals(const Column& column) {
  return column.step > 0 && column.intervals > 0 && column.intervals <= kMostIntervals;
}

constexpr auto kStorage = std::to_array<ColumnStorage>({
    {.kind = Column::Kind::kCount,
     .cells_size = sizeof(CountCells),
     .merge = add_each,
     .may_be_direct = true},
    {.kind = Column::Kind::kSum, .cells_size = sizeof(SumCells), .merge = add_each, .may_be_direct = true},
    {.kind = Column::Kind::kAvg, .cells_size = sizeof(MeanCells), .merge = add_each},
    {.kind = Column::Kind::kStats, .cells_size = sizeof(MeanCells), .merge = add_each},
    {.kind = Column::Kind::kMin,
     .cells_size = sizeof(ExtremeCells),
     .merge = merge_as<ExtremeCells, merged_extremes>},
    {.kind = Column::Kind::kMax,
     .cells_size = sizeof(ExtremeCells),
     .merge = merge_as<ExtremeCells, merged_extremes>},
    {.kind = Column::Kind::kHist,
     .cells_size = sizeof(HistogramCells),
     .merge = add_each,
     .may_be_direct = true,
     .bucket_count = [](const Column& column) { return hist_bucket_count(column.bits); },
     .has_valid_parameters = [](const Column& column) { return column.bits <= kQuantileBits; }},
    {.kind = Column::Kind::kLhist,
     .cells_size = sizeof(HistogramCells),
     .merge = add_each,
     .may_be_direct = true,
     .bucket_count = linear_bucket_count,
     .has_valid_parameters = has_valid_steps},
    {.kind = Column::Kind::kQuantiles,
     .cells_size = sizeof(QuantileCells),
     .merge = merge_as<QuantileCells, merged_quantiles>,
     // It has the buckets of a hist twice: for v >= 0, then for ~v.
     .bucket_count = [](const Column&) { return 2 * hist_bucket_count(kQuantileBits); }},
    {.kind = Column::Kind::kTseries,
     .merge = add_each,
     .has_intervals = true,
     .has_valid_parameters = has_valid_intervals},
    {.kind = Column::Kind::kStddev,
     .cells_size = sizeof(DeviationCells),
     .merge = merge_as<DeviationCells, merged_deviations>},
});
static_assert(has_row_for_each_kind(kStorage));

}  // namespace

const ColumnStorage& storage_of(const Column& column) {
  return kStorage.at(static_cast<size_t>(column.kind));
}

uint32_t bucket_count(const Column& column) {
  const ColumnStorage& storage = storage_of(column);
  return storage.bucket_count != nullptr ? storage.bucket_count(column) : 0;
}

uint32_t scalar_cell_count(const Column& column) {
  return static_cast<uint32_t>(storage_of(column).cells_size / sizeof(uint64_t));
}

uint32_t cell_count(const Column& column) {
  return scalar_cell_count(column) + (column.first_page == 0 ? bucket_count(column) : 0);
}

IntervalCells merge_intervals(const Column& column, IntervalCells ours, const IntervalCells& theirs) {
  if (theirs.count == 0 || (ours.count != 0 && theirs.number < ours.number)) return ours;
  if (ours.count == 0 || theirs.number > ours.number) return theirs;
  switch (column.combine) {
    case Column::Combine::kLast:
      if (theirs.time >= ours.time) ours.value = theirs.value;
      break;
    case Column::Combine::kMin:
    case Column::Combine::kMax:
      ours.value = std::max(ours.value, theirs.value);
      break;
    case Column::Combine::kAvg:
    case Column::Combine::kSum:
      ours.value += theirs.value;
      break;
  }
  ours.count += theirs.count;
  ours.time = std::max(ours.time, theirs.time);
  return ours;
}

}  // namespace sonde::artifact

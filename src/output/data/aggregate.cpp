#include "output/data/aggregate.h"

#include <algorithm>

#include "artifact/abi.h"

namespace sonde::output {

namespace {

using artifact::Column;

// The least value of a hist's bucket `index`, from 1.
Wide hist_floor(uint32_t bits, uint32_t index) {
  const uint32_t rank = index - 1;
  if (rank < (2U << bits)) return rank;
  const uint32_t leading = (1U << bits) | (rank & ((1U << bits) - 1));
  return Wide{leading} << ((rank >> bits) - 1);
}

// The bucket of an lhist that has no upper bound. As in bpftrace, it takes in a last step that is short.
uint32_t open_bucket(const Column& column) {
  return static_cast<uint32_t>((Wide{column.max} - column.min) / column.step) + 1;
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

Wide interval_value(const Column& column, const Interval& interval) {
  switch (column.combine) {
    case Column::Combine::kAvg:
      return widen(interval.value, column.is_signed) / interval.count;
    case Column::Combine::kMin:
    case Column::Combine::kMax: {
      const bool is_min = column.combine == Column::Combine::kMin;
      return widen(interval.value ^ artifact::extreme_mask(is_min, column.is_signed), column.is_signed);
    }
    default:
      return widen(interval.value, column.is_signed);
  }
}

}  // namespace

BucketRange bucket_range(const Column& column, uint32_t index) {
  if (column.kind == Column::Kind::kHist) {
    if (index == 0) return {.high = 0};
    return {.low = hist_floor(column.bits, index), .high = hist_floor(column.bits, index + 1)};
  }
  if (index == 0) return {.high = column.min};
  const Wide low = column.min + (Wide{column.step} * (std::min(index, open_bucket(column)) - 1));
  if (index >= open_bucket(column)) return {.low = low};
  return {.low = low, .high = low + column.step};
}

bool Aggregate::is_histogram() const {
  return column_->kind == Column::Kind::kHist || column_->kind == Column::Kind::kLhist;
}

bool Aggregate::is_scalar() const {
  return !is_histogram() && !is_series() && column_->kind != Column::Kind::kStats &&
         column_->kind != Column::Kind::kQuantiles;
}

Wide Aggregate::extreme(size_t index, bool is_min) const {
  return widen(cell(index) ^ artifact::extreme_mask(is_min, column_->is_signed), column_->is_signed);
}

Wide Aggregate::value() const {
  switch (column_->kind) {
    case Column::Kind::kCount:
      return cell(0);
    case Column::Kind::kSum:
      return total();
    case Column::Kind::kAvg:
    case Column::Kind::kStats:
      return cell(1) == 0 ? 0 : divide(total(), cell(1));
    case Column::Kind::kMin:
    case Column::Kind::kMax:
      return cell(1) == 0 ? 0 : extreme(0, column_->kind == Column::Kind::kMin);
    case Column::Kind::kTseries: {
      const std::vector<Point> all = points();
      return all.empty() ? 0 : all.back().value;
    }
    default:
      return count();
  }
}

uint64_t Aggregate::count() const {
  if (column_->kind == Column::Kind::kCount) return cell(0);
  if (column_->kind == Column::Kind::kAvg || column_->kind == Column::Kind::kStats) return cell(1);
  uint64_t count = 0;
  for (const Bucket& bucket : buckets()) count += bucket.count;
  return count;
}

std::vector<Figure> Aggregate::figures(uint64_t divisor) const {
  if (is_scalar()) return {{.value = divide(value(), divisor)}};
  if (column_->kind == Column::Kind::kStats) {
    return {{"count", count()}, {"average", divide(value(), divisor)}, {"total", total()}};
  }
  if (column_->kind != Column::Kind::kQuantiles) return {};

  const uint64_t values = count();
  std::vector<Figure> figures{{"count", values},
                              {"min", values == 0 ? 0 : divide(extreme(1, true), divisor)}};
  const auto found = quantiles();
  for (size_t i = 0; i < found.size(); ++i)
    figures.push_back({kQuantiles[i].name, divide(found[i], divisor)});
  figures.push_back({"max", values == 0 ? 0 : divide(extreme(2, false), divisor)});
  return figures;
}

std::vector<Bucket> Aggregate::buckets() const {
  const uint32_t bucket_count = artifact::bucket_count(*column_);
  const uint32_t last = column_->kind == Column::Kind::kLhist ? open_bucket(*column_) : bucket_count;
  std::vector<Bucket> buckets;
  const auto add = [&](uint32_t index, uint64_t count) {
    if (count == 0) return;
    if (buckets.empty() || buckets.back().index != last) buckets.push_back({std::min(index, last), 0});
    buckets.back().count += count;
  };
  if (column_->first_page == 0) {
    const uint32_t first = artifact::scalar_cell_count(*column_);
    for (uint32_t i = 0; i < bucket_count; ++i) add(i, cell(first + i));
    return buckets;
  }
  for (const Snapshot::Page& page : snapshot_->pages(row_)) {
    if (page.number < column_->first_page) continue;
    const uint32_t first = (page.number - column_->first_page) * abi::kBucketsPerPage;
    for (uint32_t i = 0; i < page.cells.size() && first + i < bucket_count; ++i) {
      add(first + i, page.cells[i]);
    }
  }
  return buckets;
}

std::vector<Bucket> Aggregate::bucket_run(uint64_t divisor) const {
  std::vector<Bucket> run;
  for (const Bucket& bucket : buckets()) {
    while (!run.empty() && run.back().index + 1 < bucket.index) run.push_back({run.back().index + 1, 0});
    run.push_back({bucket.index, bucket.count / divisor});
  }
  return run;
}

std::array<Wide, kQuantiles.size()> Aggregate::quantiles() const {
  std::vector<std::pair<Wide, uint64_t>> counts;
  Wide values = 0;
  for (const Bucket& bucket : buckets()) {
    counts.emplace_back(quantile_bucket_middle(bucket.index, column_->is_signed), bucket.count);
    values += bucket.count;
  }
  std::array<Wide, kQuantiles.size()> found{};
  if (values == 0) return found;
  std::ranges::sort(counts);

  const Wide least = extreme(1, true);
  const Wide greatest = extreme(2, false);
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

std::vector<Aggregate::Point> Aggregate::points() const {
  std::vector<Point> points;
  for (const Snapshot::Page& page : snapshot_->pages(row_)) {
    if (page.number - column_->first_page >= column_->intervals) continue;
    const Interval interval{page.cells[0], page.cells[1], page.cells[2], page.cells[3]};
    if (interval.count != 0) points.push_back({interval.number, interval_value(*column_, interval)});
  }
  if (points.empty()) return points;
  std::ranges::sort(points, {}, &Point::interval);
  // A page keeps its interval until another falls on it, which may be long after the window has moved on.
  const uint64_t latest = points.back().interval;
  std::erase_if(points, [&](const Point& point) { return latest - point.interval >= column_->intervals; });
  return points;
}

}  // namespace sonde::output

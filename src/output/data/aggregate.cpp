#include "output/data/aggregate.h"

#include <algorithm>

#include "artifact/abi.h"

namespace sonde::output {

namespace {

using artifact::Column;

Wide interval_value(const Column& column, const artifact::IntervalCells& interval) {
  switch (column.combine) {
    case Column::Combine::kAvg:
      return widen(interval.value, column.is_signed) / interval.count;
    case Column::Combine::kMin:
    case Column::Combine::kMax:
      return unmask_extreme(column, interval.value, column.combine == Column::Combine::kMin);
    default:
      return widen(interval.value, column.is_signed);
  }
}

}  // namespace

std::vector<Figure> Aggregate::figures(uint64_t divisor) const {
  if (is_scalar()) return {{.value = divide(value(), divisor)}};
  return presentation_->figures != nullptr ? presentation_->figures(*this, divisor) : std::vector<Figure>();
}

std::vector<Bucket> Aggregate::buckets() const {
  const uint32_t bucket_count = artifact::bucket_count(*column_);
  const uint32_t last =
      presentation_->last_bucket != nullptr ? presentation_->last_bucket(*column_) : bucket_count;
  std::vector<Bucket> buckets;
  const auto add = [&](uint32_t index, uint64_t count) {
    if (count == 0) return;
    if (buckets.empty() || buckets.back().index != last) buckets.push_back({std::min(index, last), 0});
    buckets.back().count += count;
  };
  if (column_->first_page == 0) {
    const uint32_t first = column_->first_cell + artifact::scalar_cell_count(*column_);
    for (uint32_t i = 0; i < bucket_count; ++i) add(i, snapshot_->cells(row_)[first + i]);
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

std::vector<Point> Aggregate::points() const {
  std::vector<Point> points;
  for (const Snapshot::Page& page : snapshot_->pages(row_)) {
    if (page.number - column_->first_page >= column_->intervals) continue;
    const auto interval = read_as<artifact::IntervalCells>(page.bytes());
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

#include "output/print/charts.h"

#include <algorithm>
#include <string>

#include "output/print/clock.h"
#include "output/print/text.h"
#include "output/print/units.h"

namespace sonde::output {

namespace {

using artifact::Column;

constexpr size_t kBarWidth = 52;

// A bound is written with K, M and so on only if the buckets there are whole multiples of that unit.
void put_bound(Buffer& out, const Column& column, Wide bound, uint64_t nanoseconds) {
  if (nanoseconds != 0) return put_duration(out, bound * nanoseconds);
  const bool is_logarithmic = presentation_of(column).is_logarithmic;
  auto grain = static_cast<uint64_t>(bound);
  if (!is_logarithmic && column.step % 1024 != 0) grain = 0;
  if (is_logarithmic && grain != 0) grain = (uint64_t{1} << (63 - __builtin_clzll(grain))) >> column.bits;
  const std::string_view letters = is_logarithmic ? "KMGTPE" : "KM";
  const size_t unit =
      bound == 0 || grain == 0 ? 0 : std::min<size_t>(__builtin_ctzll(grain) / 10, letters.size());
  put_number(out, bound >> (unit * 10));
  if (unit > 0) out.put(letters[unit - 1]);
}

void put_range(Buffer& out, const Column& column, const BucketRange& range, uint64_t unit) {
  out.put(range.low ? "[" : "(...");
  if (range.low) put_bound(out, column, *range.low, unit);
  if (range.low && range.high == *range.low + 1) {
    out.put(']');
    return;
  }
  out.put(range.high ? ", " : ", ...");
  if (range.high) put_bound(out, column, *range.high, unit);
  out.put(')');
}

struct TimeColumn {
  std::string_view heading;
  size_t digits;

  [[nodiscard]] size_t width() const { return digits == 0 ? 9 : 10 + digits; }
};

TimeColumn time_column(uint64_t step) {
  if (step % kSecond == 0) return {"hh:mm:ss", 0};
  if (step % 1'000'000 == 0) return {"hh:mm:ss.ms", 3};
  return step % 1000 == 0 ? TimeColumn{"hh:mm:ss.us", 6} : TimeColumn{"hh:mm:ss.ns", 9};
}

struct Scale {
  Wide least;
  Wide greatest;

  [[nodiscard]] size_t position(Wide value) const {
    return static_cast<size_t>((value - least) * kBarWidth / (greatest - least));
  }
};

Scale scale_of(const std::vector<Point>& points) {
  const auto [least, greatest] = std::ranges::minmax(points, {}, &Point::value);
  const int margin = least.value == greatest.value ? 1 : 0;
  return {least.value - margin, greatest.value + margin};
}

void put_scale(Buffer& out, const Scale& scale, size_t indent) {
  out.fill(' ', indent);
  const size_t start = out.size();
  put_number(out, scale.least);
  const size_t middle = out.size();
  put_number(out, scale.greatest);
  pad(out, middle, kBarWidth + 1 - (middle - start), false);
  out.put('\n');
}

void put_axis(Buffer& out, std::string_view heading, size_t indent, char end) {
  out.put(heading);
  out.fill(' ', indent - heading.size());
  out.put(end);
  out.fill('_', kBarWidth - 1);
  out.put(end);
  out.put('\n');
}

void put_point(Buffer& out, const Scale& scale, const Point* point) {
  std::string line = '|' + std::string(kBarWidth - 1, ' ') + "| ";
  if (scale.least < 0 && scale.greatest > 0) line[scale.position(0)] = '.';
  if (point != nullptr) line[scale.position(point->value)] = '*';
  out.put(line);
  if (point != nullptr) {
    put_number(out, point->value);
  } else {
    out.put('-');
  }
  out.put('\n');
}

}  // namespace

void put_histogram(Buffer& out, const Aggregate& histogram, uint64_t divisor, uint64_t unit) {
  const std::vector<Bucket> buckets = histogram.bucket_run(divisor);
  uint64_t fullest = 1;
  for (const Bucket& bucket : buckets) fullest = std::max(fullest, bucket.count);
  for (const Bucket& bucket : buckets) {
    size_t start = out.size();
    put_range(out, histogram.column(), bucket_range(histogram.column(), bucket.index), unit);
    pad(out, start, unit == 0 ? 16 : 20, true);
    start = out.size();
    out.put_unsigned(bucket.count);
    pad(out, start, 8, false);
    const auto bar = static_cast<size_t>(Wide{bucket.count} * kBarWidth / fullest);
    out.put(" |");
    out.fill('@', bar);
    out.fill(' ', kBarWidth - bar);
    out.put("|\n");
  }
}

void put_interval_start(Buffer& out, const Column& column, uint64_t interval, std::string_view format,
                        size_t digits) {
  // Intervals count from boot, which is no round time: name each by the nearest round one.
  const auto step = std::max<uint64_t>(column.step, 1);
  const uint64_t start = (wall_time_of(interval * step) + (step / 2)) / step * step;
  put_time(out, format, start);
  if (digits == 0) return;
  out.put('.');
  out.put(std::to_string(kSecond + (start % kSecond)).substr(1, digits));
}

void put_series(Buffer& out, const Aggregate& series) {
  const std::vector<Point> points = series.points();
  if (points.empty()) return;
  const Scale scale = scale_of(points);
  const TimeColumn time = time_column(series.column().step);
  put_scale(out, scale, time.width());
  put_axis(out, time.heading, time.width(), '|');
  auto next = points.begin();
  for (uint64_t interval = next->interval; next != points.end(); ++interval) {
    put_interval_start(out, series.column(), interval, "%H:%M:%S", time.digits);
    out.put(' ');
    put_point(out, scale, next->interval == interval ? &*next++ : nullptr);
  }
  put_axis(out, "", time.width(), 'v');
  put_scale(out, scale, time.width());
}

}  // namespace sonde::output

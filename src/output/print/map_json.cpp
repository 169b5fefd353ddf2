#include "output/data/key_index.h"
#include "output/print/charts.h"
#include "output/print/map_printer.h"
#include "output/print/text.h"

namespace sonde::output {

namespace {

using artifact::Column;

// A parser keeps only one of two members with the same name. Keys that differ and cannot be merged may still
// print alike, as ("a,b", "c") and ("a", "b,c") do, so the later ones get " #2", " #3" and so on.
class MemberNames {
 public:
  std::string_view unique(std::string_view name) {
    for (name_ = name;;) {
      const size_t index = taken_.insert(0, name_);
      if (index == uses_.size()) break;
      name_ = fmt::format("{} #{}", name, ++uses_[index]);
    }
    uses_.push_back(1);
    return name_;
  }

 private:
  KeyIndex taken_;
  std::vector<uint32_t> uses_;
  std::string name_;
};

std::string_view record_type(const artifact::Map& map) {
  if (map.columns.empty()) return "map";
  return is_table(map) ? "table" : presentation_of(map.columns[0]).json_type;
}

void put_name(Buffer& out, std::string_view name, bool is_first) {
  out.put(is_first ? "{" : ", ");
  put_json_string(out, name);
  out.put(": ");
}

void put_figures(Buffer& out, const std::vector<Figure>& figures) {
  for (const Figure& figure : figures) {
    put_name(out, figure.name, &figure == figures.data());
    put_json_number(out, figure.value);
  }
  out.put('}');
}

void put_buckets(Buffer& out, const Aggregate& histogram, uint64_t divisor) {
  const std::vector<Bucket> buckets = histogram.bucket_run(divisor);
  std::vector<Figure> figures;
  out.put('[');
  for (const Bucket& bucket : buckets) {
    const BucketRange range = bucket_range(histogram.column(), bucket.index);
    figures.clear();
    if (range.low) figures.push_back({"min", *range.low});
    if (range.high) figures.push_back({"max", *range.high - 1});
    figures.push_back({"count", bucket.count});
    if (&bucket != buckets.data()) out.put(',');
    put_figures(out, figures);
  }
  out.put(']');
}

void put_points(Buffer& out, const Aggregate& series) {
  const std::vector<Point> points = series.points();
  out.put('[');
  for (const Point& point : points) {
    if (&point != points.data()) out.put(',');
    out.put(R"({"interval_start":")");
    put_interval_start(out, series.column(), point.interval, "%Y-%m-%dT%H:%M:%S", 9);
    out.put(R"(","value":)");
    put_json_number(out, point.value);
    out.put('}');
  }
  out.put(']');
}

void put_aggregate(Buffer& out, const Aggregate& aggregate, uint64_t divisor) {
  if (aggregate.is_scalar()) {
    put_json_number(out, divide(aggregate.value(), divisor));
  } else if (aggregate.is_histogram()) {
    put_buckets(out, aggregate, divisor);
  } else if (aggregate.is_series()) {
    put_points(out, aggregate);
  } else {
    put_figures(out, aggregate.figures(divisor));
  }
}

void put_row(Buffer& out, const Rows& rows, size_t row, ValuePrinter& values, uint64_t divisor) {
  const std::vector<Column>& columns = rows.map().columns;
  if (columns.empty()) {
    const Value value = rows.value(row);
    if (value.kind() == artifact::Layout::Kind::kInteger) {
      put_json_number(out, divide(widen(value.bits(), value.layout.is_signed), divisor));
    } else {
      values.json(out, value);
    }
  }
  for (const Column& column : columns) {
    if (!column.name.empty()) put_name(out, column.name, &column == columns.data());
    put_aggregate(out, rows.aggregate(row, column), divisor);
  }
  if (is_table(rows.map())) out.put('}');
}

}  // namespace

void print_map_json(Writer& out, const Rows& rows, ValuePrinter& values, uint64_t divisor,
                    std::string_view members) {
  if (rows.size() == 0) return;
  const artifact::Map& map = rows.map();
  Buffer& json = out.buffer();
  put_name(json, "type", true);
  put_json_string(json, record_type(map));
  json.put(members);
  put_name(json, "data", false);
  put_name(json, map.name, true);
  Buffer key;
  MemberNames names;
  for (size_t row = 0; row < rows.size(); ++row) {
    rows.look_ahead(row);
    if (map.has_key) {
      key.clear();
      values.key(key, rows.key(row), Style::kCompact);
      put_name(json, rows.key(row).is_number() ? key.view() : names.unique(key.view()), row == 0);
    }
    put_row(json, rows, row, values, divisor);
  }
  out.write(map.has_key ? "}}}\n" : "}}\n");
}

}  // namespace sonde::output

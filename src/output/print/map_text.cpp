#include "output/print/charts.h"
#include "output/print/map_printer.h"
#include "output/print/text.h"
#include "output/print/text_table.h"

namespace sonde::output {

namespace {

using artifact::Column;

class MapText {
 public:
  MapText(Writer& writer, const Rows& rows, ValuePrinter& values, uint64_t divisor, Style style,
          Durations durations)
      : writer_(writer),
        out_(writer.buffer()),
        rows_(rows),
        values_(values),
        divisor_(divisor),
        style_(style),
        durations_(durations) {}

  void print() {
    const artifact::Map& map = rows_.map();
    if (is_table(map) && !has_stack_key(map)) {
      put_table();
    } else if (map.columns.empty() || is_table(map) || !is_chart(map.columns[0])) {
      for (size_t row = 0; row < rows_.size(); ++row) put_line(row);
    }
    for (const Column& column : map.columns) {
      for (size_t row = 0; is_chart(column) && row < rows_.size(); ++row) put_chart(row, column);
    }
  }

 private:
  [[nodiscard]] bool is_chart(const Column& column) const {
    const Aggregate sample = rows_.aggregate(0, column);
    return sample.is_histogram() || sample.is_series();
  }

  void put_label(size_t row) {
    out_.put(rows_.map().name);
    if (!rows_.map().has_key) return;
    out_.put('[');
    values_.key(out_, rows_.key(row), style_);
    out_.put(']');
  }

  void put_field_name(std::string_view name, bool is_first) {
    out_.put(is_first ? "{ ." : ", .");
    out_.put(name);
    out_.put(" = ");
  }

  void put_aggregate(const Aggregate& aggregate) {
    if (aggregate.is_scalar() || is_chart(aggregate.column())) {
      put_number(out_, divide(aggregate.value(), divisor_));
      return;
    }
    const std::vector<Figure> figures = aggregate.figures(divisor_);
    for (const Figure& figure : figures) {
      put_field_name(figure.name, &figure == figures.data());
      put_number(out_, figure.value);
    }
    out_.put(" }");
  }

  void put_plain(Value value) {
    if (value.kind() == artifact::Layout::Kind::kInteger) {
      put_number(out_, divide(widen(value.bits(), value.layout.is_signed), divisor_));
    } else {
      if (value.kind() == artifact::Layout::Kind::kCallTree) out_.put('\n');
      values_.text(out_, value, style_);
    }
  }

  void put_line(size_t row) {
    const std::vector<Column>& columns = rows_.map().columns;
    rows_.look_ahead(row);
    put_label(row);
    out_.put(": ");
    if (columns.empty()) put_plain(rows_.value(row));
    for (const Column& column : columns) {
      if (!column.name.empty()) put_field_name(column.name, &column == columns.data());
      put_aggregate(rows_.aggregate(row, column));
    }
    if (is_table(rows_.map())) out_.put(" }");
    out_.put('\n');
    writer_.end_record();
  }

  void put_chart(size_t row, const Column& column) {
    put_label(row);
    if (!column.name.empty()) out_.put('.');
    out_.put(column.name);
    out_.put(":\n");
    const Aggregate aggregate = rows_.aggregate(row, column);
    if (aggregate.is_series()) {
      put_series(out_, aggregate);
    } else {
      put_histogram(out_, aggregate, divisor_,
                    durations_ == Durations::kReadable ? nanoseconds_in(unit_of(rows_.map(), &column)) : 0);
    }
    writer_.write("\n");
  }

  void put_table() {
    out_.put(rows_.map().name);
    out_.put(":\n");
    TextTable(rows_, values_, divisor_, style_, durations_).put(out_);
    writer_.write("\n");
  }

  Writer& writer_;
  Buffer& out_;
  const Rows& rows_;
  ValuePrinter& values_;
  uint64_t divisor_;
  Style style_;
  Durations durations_;
};

}  // namespace

void print_map_text(Writer& out, const Rows& rows, ValuePrinter& values, uint64_t divisor, Style style,
                    Durations durations) {
  if (rows.size() > 0) MapText(out, rows, values, divisor, style, durations).print();
}

}  // namespace sonde::output

#include "output/print/text_table.h"

#include <algorithm>

#include "output/print/text.h"

namespace sonde::output {

namespace {

constexpr size_t kGap = 2;
constexpr size_t kNarrowestKey = 8;
constexpr std::string_view kCutMark = "..";

// A cell has one line, so a stack becomes its frames side by side.
void put_in_one_line(Buffer& out, ValuePrinter& values, Value value, Style style) {
  if (!value.is_stack()) {
    values.text(out, value, style);
    return;
  }
  const size_t start = out.size();
  for (const StackFrame& frame : values.frames().of(value, StackDetail::kSymbols)) {
    if (out.size() > start) out.put(" < ");
    if (frame.symbol != nullptr && !frame.symbol->name.empty()) {
      values.string(out, frame.symbol->name, style);
    } else {
      out.put("0x");
      out.put_hex(frame.address);
    }
  }
}

// A histogram or a series has no room in a cell: its count or its last value stands for it.
std::vector<Figure> figures_of(const Aggregate& aggregate, uint64_t divisor) {
  if (aggregate.is_histogram()) return {{"count", divide(aggregate.value(), divisor)}};
  if (aggregate.is_series()) return {{"last", aggregate.value()}};
  return aggregate.figures(divisor);
}

}  // namespace

void TextTable::add_cell(size_t column, std::string text) {
  columns_[column].width = std::max(columns_[column].width, display_width(text));
  columns_[column].cells.push_back(std::move(text));
}

void TextTable::add_heading(std::string text, bool is_key) {
  columns_.push_back({.is_key = is_key});
  add_cell(columns_.size() - 1, std::move(text));
}

void TextTable::add_headings(const Rows& rows) {
  for (size_t i = 0; rows.map().has_key && i < key_part_count(rows.key(0)); ++i) {
    add_heading(key_part_name(rows.key(0).layout, i), true);
  }
  if (rows.map().columns.empty()) add_heading("value", false);
  for (const artifact::Column& column : rows.map().columns) {
    for (const Figure& figure : figures_of(rows.aggregate(0, column), 1)) {
      std::string name = column.name;
      if (!name.empty() && !figure.name.empty()) name += '.';
      name += figure.name;
      if (name.empty()) name = presentation_of(column).heading;
      add_heading(std::move(name), false);
    }
  }
}

TextTable::TextTable(const Rows& rows, ValuePrinter& values, uint64_t divisor, Style style,
                     Durations durations) {
  if (rows.size() == 0) return;
  add_headings(rows);
  // A divisor leaves the unit to the script.
  const auto nanoseconds_of = [&](const artifact::Column* source) {
    return durations == Durations::kReadable && divisor == 1 ? nanoseconds_in(unit_of(rows.map(), source))
                                                             : 0;
  };
  Buffer cell;
  for (size_t row = 0; row < rows.size(); ++row) {
    size_t column = 0;
    const auto end_cell = [&] {
      add_cell(column++, cell.str());
      cell.clear();
    };
    for (size_t i = 0; rows.map().has_key && i < key_part_count(rows.key(row)); ++i) {
      put_in_one_line(cell, values, key_part(rows.key(row), i), style);
      end_cell();
    }
    if (rows.map().columns.empty()) {
      const Value value = rows.value(row);
      if (const uint64_t unit =
              value.kind() == artifact::Layout::Kind::kInteger ? nanoseconds_of(nullptr) : 0) {
        put_duration(cell, widen(value.bits(), value.layout.is_signed) * unit);
      } else {
        put_in_one_line(cell, values, value, style);
      }
      end_cell();
    }
    for (const artifact::Column& source : rows.map().columns) {
      const uint64_t unit = nanoseconds_of(&source);
      for (const Figure& figure : figures_of(rows.aggregate(row, source), divisor)) {
        const bool is_count =
            figure.name.empty() ? presentation_of(source).counts_events : figure.name == "count";
        unit == 0 || is_count ? put_number(cell, figure.value) : put_duration(cell, figure.value * unit);
        end_cell();
      }
    }
  }
}

void TextTable::fit(size_t width) {
  size_t needed = 0;
  for (const Column& column : columns_) needed += column.width + kGap;
  const auto spare = [](const Column& column) { return column.is_key ? column.width : 0; };
  for (; needed > width + kGap; --needed) {
    Column& widest = *std::ranges::max_element(columns_, {}, spare);
    if (spare(widest) <= kNarrowestKey) break;
    --widest.width;
  }
}

void TextTable::put(Buffer& out) const {
  for (size_t line = 0; !columns_.empty() && line < columns_[0].cells.size(); ++line) {
    for (const Column& column : columns_) {
      if (&column != columns_.data()) out.fill(' ', kGap);
      std::string_view text = column.cells[line];
      const std::string_view mark = display_width(text) > column.width ? kCutMark : "";
      if (!mark.empty()) text = fit_width(text, column.width - mark.size());
      const size_t spaces = column.width - display_width(text) - mark.size();
      if (!column.is_key) out.fill(' ', spaces);
      out.put(text);
      out.put(mark);
      if (column.is_key) out.fill(' ', spaces);
    }
    out.put('\n');
  }
}

}  // namespace sonde::output

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "output/print/rows.h"
#include "output/print/units.h"

namespace sonde::output {

// Rows in aligned columns under a line of headings: the parts of the key, then each figure.
class TextTable {
 public:
  TextTable(const Rows& rows, ValuePrinter& values, uint64_t divisor, Style style,
            Durations durations = Durations::kAsNumbers);

  // Shortens the keys, so that lines take at most `width` columns if they can.
  void fit(size_t width);
  void put(Buffer& out) const;

 private:
  struct Column {
    std::vector<std::string> cells;  // the heading first
    size_t width = 0;
    bool is_key = false;
  };

  void add_cell(size_t column, std::string text);
  void add_heading(std::string text, bool is_key);
  void add_headings(const Rows& rows);

  std::vector<Column> columns_;
};

}  // namespace sonde::output

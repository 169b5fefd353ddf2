#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/binary/code_index.h"
#include "host/binary/source/go_table.h"
#include "host/sites/matcher.h"

namespace sonde::sites {

struct SourceLine {
  std::string file;  // a path, or its last components
  uint64_t line = 0;
  uint64_t column = 0;  // 0 for any

  // As a probe's name ends: "@file:line[:column]".
  [[nodiscard]] std::string name() const;
};

// From the parts of an attach point, of which the first ends in "@FILE".
Outcome<SourceLine> parse_source_line(std::span<const std::string> parts);

// The line's first statement in each function, or inlined copy, that has the line.
Outcome<std::vector<SourcePlace>> places_of_line(host::CodeIndex& index, const SourceLine& wanted);
// Go's table has no columns and marks no statements, so this gives the line's first instruction.
Outcome<std::vector<SourcePlace>> places_of_line(const host::GoTable& table, const SourceLine& wanted);

// Where probes would go on the lines of one function or copy, in their order, and the name of its file.
struct FunctionLines {
  std::string_view file;
  std::vector<SourcePlace> places;
};
FunctionLines lines_of(host::CodeIndex& index, Dwarf_Die scope);

}  // namespace sonde::sites

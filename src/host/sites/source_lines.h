#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/binary/source/go_table.h"
#include "host/sites/problem.h"

struct Dwarf;

namespace sonde::sites {

struct SourceLine {
  std::string file;  // a path, or its last components
  uint64_t line = 0;
  uint64_t column = 0;  // 0 for any
};

// The address of the line's first statement in each function, or inlined copy, that has the line.
Outcome<std::vector<uint64_t>> addresses_of_line(Dwarf* dwarf, const SourceLine& wanted);
// Go's table has no columns and marks no statements, so this gives the line's first instruction.
Outcome<std::vector<uint64_t>> addresses_of_line(const host::GoTable& table, const SourceLine& wanted);

}  // namespace sonde::sites

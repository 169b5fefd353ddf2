#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/binary/dwarf_entries.h"

namespace sonde::host {

// Code that a compiler made of a function: the function itself, a clone, or a copy inlined into another.
struct Copy {
  Dwarf_Die entry{};
  std::string name;      // as the source has it, with its namespaces
  uint64_t address = 0;  // where a call begins, at link time
  bool is_inlined = false;
};

// Of the functions whose symbol or qualified name matches, or if there are none, whose own name does.
std::vector<Copy> find_copies(std::span<const CompileUnit> units, std::string_view pattern);

}  // namespace sonde::host

#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "types/dwarf_walk.h"

namespace sonde::providers {

using types::children_of;
using types::number_attribute;
using types::referred_entry;

// Damaged debug information may have cycles.
inline constexpr int kMaxTypeDepth = 32;

struct CompileUnit {
  Dwarf_Die lines;    // has the line table and the address ranges
  Dwarf_Die entries;  // the same, or its .dwo part
};

std::vector<CompileUnit> units_of(Dwarf* dwarf);

// These follow abstract origins and specifications. `attribute` is a DW_AT_*.
std::string_view text_attribute(Dwarf_Die entry, unsigned attribute);
bool has_attribute(Dwarf_Die entry, unsigned attribute);
// The type of `owner`, past typedefs and qualifiers; nothing for void.
std::optional<Dwarf_Die> bare_type(Dwarf_Die owner);

}  // namespace sonde::providers

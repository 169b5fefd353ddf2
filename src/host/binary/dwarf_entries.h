#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::host {

// Damaged debug information may have cycles.
inline constexpr int kMaxTypeDepth = 32;

struct CompileUnit {
  Dwarf_Die lines;    // has the line table and the address ranges
  Dwarf_Die entries;  // the same, or its .dwo part
};

std::vector<CompileUnit> units_of(Dwarf* dwarf);

std::vector<Dwarf_Die> children_of(Dwarf_Die parent);
// The code of a unit, function or block, as starts and ends, without what the linker has dropped.
std::vector<std::pair<uint64_t, uint64_t>> ranges_of(Dwarf_Die entry);

// These follow abstract origins and specifications. `attribute` is a DW_AT_*.
std::optional<Dwarf_Die> referred_entry(Dwarf_Die entry, unsigned attribute);
std::optional<uint64_t> number_attribute(Dwarf_Die entry, unsigned attribute);
std::string_view text_attribute(Dwarf_Die entry, unsigned attribute);
bool has_attribute(Dwarf_Die entry, unsigned attribute);
// The type of `owner`, past typedefs and qualifiers; nothing for void.
std::optional<Dwarf_Die> bare_type(Dwarf_Die owner);

}  // namespace sonde::host

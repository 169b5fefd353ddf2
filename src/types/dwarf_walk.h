#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace sonde::types {

std::vector<Dwarf_Die> children_of(Dwarf_Die parent);

// These follow abstract origins and specifications. `attribute` is a DW_AT_*.
std::optional<Dwarf_Die> referred_entry(Dwarf_Die entry, unsigned attribute);
std::optional<uint64_t> number_attribute(Dwarf_Die entry, unsigned attribute);

}  // namespace sonde::types

#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>

#include "providers/provider.h"

namespace sonde::providers {

// These give a Place without its size and sign, or nothing where a probe cannot read the value.

// The register that the debug information names for a parameter at its function's first instruction.
std::optional<Place> register_at_entry(Dwarf_Die parameter, uint64_t address);

// Where a parameter is at a later instruction of `function`, which is in the file `binary`.
std::optional<Place> place_inside(Dwarf_Die parameter, Dwarf_Die function, const std::string& binary,
                                  uint64_t address);

}  // namespace sonde::providers

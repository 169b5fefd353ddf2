#pragma once

#include <elfutils/libdw.h>

#include <string>

namespace sonde::providers {

// The type of a variable, much as its source declares it: "const char*".
std::string spell_type_of(Dwarf_Die owner, int depth = 0);

}  // namespace sonde::providers

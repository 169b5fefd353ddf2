#pragma once

#include <elfutils/libdw.h>

#include <functional>

#include "types/type.h"

namespace sonde::types {

// How to see a struct of libstdc++, libc++, Rust or Go as its language shows it. `type_of` gives the type
// that an entry refers to.
Adapter adapter_for(Dwarf_Die structure, const std::function<Type(Dwarf_Die)>& type_of);

}  // namespace sonde::types

#pragma once

#include "artifact/layout.h"
#include "lower/core/unit.h"

namespace sonde::lower {

// How the runtime is to read a part of a tuple that has this type.
artifact::Layout layout_of(const Unit& unit, Type type);
// The same for a value that store_value wrote on its own, where a scalar takes a word.
artifact::Layout stored_layout_of(const Unit& unit, Type type);

}  // namespace sonde::lower

#pragma once

#include "arch/spills.h"
#include "providers/formula.h"

namespace sonde::providers {

// Where a value was at a function's entry, given where it is after the instructions of `spills`.
Pieces before_spills(const Pieces& after, const arch::Spills& spills);

}  // namespace sonde::providers

#pragma once

#include "mir/mir.h"

namespace sonde::mir {

// The same program with a slot for every plain number that waits long for its use. LLVM could spill
// those only to the stack, while slots can go in the frame.
Routine spill_registers(Routine routine);

}  // namespace sonde::mir

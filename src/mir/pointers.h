#pragma once

#include <vector>

#include "mir/mir.h"

// The verifier follows pointers and bounds through registers and the stack, but not through the
// scratch frame. These find what therefore has to stay out of it.
namespace sonde::mir {

// By slot: whether it is marked as tracked, is given a pointer, or holds a part of an address.
std::vector<bool> tracked_slots(const Routine& routine);

// By Reg: whether it may be a pointer, or have a part in an address or in an argument of a call.
std::vector<bool> tracked_registers(const Routine& routine);

}  // namespace sonde::mir

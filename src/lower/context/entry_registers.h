#pragma once

#include "lower/core/emitter.h"

// An optimised function may have lost a value that can still be worked out from the registers that it was
// called with. A hidden probe on its entry keeps those, by thread and stack frame.
namespace sonde::lower {

struct EntryRegisters {
  Word are_known;  // not for a call that began before the trace
  Address words;   // in the order of arch::kCallArguments
};

// `frame` is the stack pointer before the call.
EntryRegisters find_entry_registers(Emitter& e, Word frame);

// One for each function that find_entry_registers() was asked about.
void add_entry_register_programs(Unit& unit);

}  // namespace sonde::lower

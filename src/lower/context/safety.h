#pragma once

#include <vector>

#include "lower/core/emitter.h"

// Applies the rules of artifact/hazards.h to a script.
namespace sonde::lower {

Nesting nesting_of(const std::vector<const providers::Group*>& groups, bool is_portable);

// Whether the kernel sees to it that a CPU finishes one run of this program before it starts another. What
// the program has to itself on each CPU then needs no atomic instruction.
bool never_overlaps_itself(const Emitter& e);

// At the start of a program.
void guard_nesting(Emitter& e);

// Goes through the helpers that each program can reach, and notes those that the runtime must know of. A
// helper that is unsafe where it stands is a fault of the compiler, and is reported as one.
void audit_helpers(Unit& unit);

}  // namespace sonde::lower

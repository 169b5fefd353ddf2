#pragma once

#include "lower/stacks/walk.h"

// Sends the runtime copies of a process's memory, a page at a time.
namespace sonde::lower {

// Room for one record of abi::MemoryPiece.
Address make_piece_slot(Emitter& e);
// Sends what is left of the page at the walk's `copy_from`, up to `copy_end`, and moves on. Gives 0 for a
// page that is not resident.
Word send_next_piece(const Walk& walk, Address piece, Word owner);
// Sends the stack from `sp` up, and the return addresses that uretprobes have taken from it.
void send_stack(const Walk& walk, Address piece, Word owner, Word sp);

}  // namespace sonde::lower

#pragma once

#include "lower/core/emitter.h"

// The runtime may attach a uprobe a few instructions after its site. These read the registers as they were at
// the site, and note in artifact::Movable what the program needs for that. In other probes they just read.
namespace sonde::lower {

// A word of struct pt_regs. The first undoes what was skipped; the second only allows moves that leave the
// register alone, and costs nothing.
Word register_at_site(Emitter& e, uint32_t offset);
Word untouched_register(Emitter& e, uint32_t offset);

// These allow only the moves after which the callers are still found: by the kernel's walk of frame pointers,
// and by unwinding from the site's instruction pointer and stack pointer.
void allow_for_frame_walk(Emitter& e);
void allow_for_unwinding(Emitter& e);

// Whether the program may run after its site, and how many bytes after.
bool may_run_moved(const Emitter& e);
Word distance_moved(Emitter& e);

Word attach_cookie(Emitter& e);

}  // namespace sonde::lower

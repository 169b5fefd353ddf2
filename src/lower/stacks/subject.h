#pragma once

#include <string>

#include "lower/core/emitter.h"

// The task whose stack a probe takes.
namespace sonde::lower {

// A word of any task that the verifier knows to be one.
Word load_field_of(Emitter& e, Word task, const std::string& members, uint32_t size = 8);
// Kernel memory that may be gone: zero if it is.
Word peek(Emitter& e, Word address, uint32_t size = 8);
Word peek_field(Emitter& e, Word base, const std::string& type, const std::string& members,
                uint32_t size = 8);

// The same of the current process's memory.
Word peek_user(Emitter& e, Word address, uint32_t size);

// What an iterator is at, as a pointer that the verifier knows and that may be null.
Word iterated_object(Emitter& e);
// Whether the program is an iterator that is handed one task after another.
bool visits_tasks(const Emitter& e);
// That task, or else the current one. An iterator must ask for it anew in each callback.
Word task_at_hand(Emitter& e);
// Writes the abi::Image of its process.
void store_image_at_hand(Emitter& e, Address to);

}  // namespace sonde::lower

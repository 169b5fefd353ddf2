#pragma once

#include "lower/core/emitter.h"

// Facts of the current task, and of others.
namespace sonde::lower {

enum class Id : uint8_t { kProcess, kThread };

// What an iterator is at, as a pointer that the verifier knows and that may be null.
Word iterated_object(Emitter& e);

Word current_task(Emitter& e);
Word id_in_initial_namespace(Emitter& e, Id id);
// As sonde's PID namespace numbers it; 0 for a task outside.
Word current_id(Emitter& e, Id id);
Word process_id_of(Emitter& e, Word task);

// A word of the current task, without a helper call.
Word load_task_field(Emitter& e, const std::string& members, uint32_t size = 8);

// At the entry of span:offcpu: whether the task stays on the run queue.
Word is_preempted(Emitter& e);

// Writes the abi::Image of the current process.
void store_image(Emitter& e, Address to);

}  // namespace sonde::lower

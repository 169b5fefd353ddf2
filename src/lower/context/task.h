#pragma once

#include "lower/core/emitter.h"
#include "lower/stacks/subject.h"

// Facts of the current task, and of others.
namespace sonde::lower {

enum class Id : uint8_t { kProcess, kThread };
inline constexpr uint32_t kUpidSize = 16;  // a task's id in one namespace

// Whether these take the task at hand for the current one. The kernel's helpers do not.
bool stands_in_for_task(const Emitter& e);
Word current_task(Emitter& e);
Word id_in_initial_namespace(Emitter& e, Id id);
// As sonde's PID namespace numbers it; 0 for a task outside.
Word current_id(Emitter& e, Id id);
Word process_id_of(Emitter& e, Word task);
Word thread_id_of(Emitter& e, Word task, Word initial_id);
// The kernel's struct pid_namespace of sonde, given the initial one. 0 until a task in it has fired a probe.
Word own_namespace_address(Emitter& e, Word initial);

// A word of the current task, without a helper call.
Word load_task_field(Emitter& e, const std::string& members, uint32_t size = 8);

// In span:offcpu: the task that leaves the CPU, or that gets it.
Word switched_task(Emitter& e, bool is_leaving);
Word is_on_cpu(Emitter& e);
// At the entry of span:offcpu: whether the task stays on the run queue.
Word is_preempted(Emitter& e);

}  // namespace sonde::lower

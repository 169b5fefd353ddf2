#pragma once

#include "lower/core/emitter.h"

// What comes before a probe's own code, and the programs that keep state for all probes.
namespace sonde::lower {

// Leaves unless tracing is on and, for a program on all syscalls, this is one of its own.
void enter_program(Emitter& e);
// The same for a program that also runs while tracing is off.
void enter_program_at_any_time(Emitter& e);
// Leaves unless -p, --follow and --cgroup let the current process through.
void filter_process(Emitter& e);

// Whether the current task is the command of -c, and still a fork of sonde.
Word is_before_exec(Emitter& e);

// Builds a program of sonde's own on a raw tracepoint.
void add_internal_program(Unit& unit, artifact::Hook hook, const std::string& event,
                          const std::function<void(Emitter&)>& build);
// On a raw tracepoint, with code for each of several maps. One program may use only 64.
void add_internal_programs(Unit& unit, const std::string& event, size_t maps,
                           const std::function<void(Emitter&, size_t)>& build);
// Keeps abi::kFollowed up to date.
void add_follow_program(Unit& unit);

// Changes whenever the probes are stopped, so that what an entry saved before that is not believed.
Word epoch(Emitter& e);

}  // namespace sonde::lower

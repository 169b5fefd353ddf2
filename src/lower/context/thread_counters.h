#pragma once

#include <string>

#include "lower/core/emitter.h"

// Perf events count for a CPU. A program on each context switch turns them into counts for a thread.
namespace sonde::lower {

inline constexpr uint32_t kMostPerfCounters = 16;

// How far the event has advanced while this thread ran, from an arbitrary start.
Word read_thread_counter(Emitter& e, const std::string& event);

void add_counter_switch_program(Unit& unit);

}  // namespace sonde::lower

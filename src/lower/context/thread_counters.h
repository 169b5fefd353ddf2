#pragma once

#include <string>

#include "lower/core/emitter.h"

// Perf events count for a CPU. A program on each context switch turns them into counts for a thread.
namespace sonde::lower {

inline constexpr uint32_t kMostPerfCounters = 16;

// How far the event has advanced while this thread ran, since the entry of the span that `e` ends.
Word count_over_span(Emitter& e, const std::string& event);

// count * enabled / running, without overflow on the way: what a counter would have counted had it run
// for all the time that it was enabled. `running` is not 0.
Word scale_count(mir::Builder& b, Word count, Word enabled, Word running);

void add_counter_switch_program(Unit& unit);

}  // namespace sonde::lower

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lower/core/emitter.h"

// Memory that belongs to a thread, and starts as zeros. The kernel's task storage is the fastest, but few
// probes can use it. The others use a hash map by the task's address, from which a program of sonde's deletes
// each task that is freed.
namespace sonde::lower {

enum class TaskRows : uint8_t { kStorage, kHash };

// For rows that only this program adds.
TaskRows fastest_rows(const Emitter& e, uint32_t row_size);

uint32_t task_map(Unit& unit, const std::string& name, uint32_t row_size, TaskRows kind);

// `task` is a pointer that the verifier knows. The result may be null.
Word find_task_row(Emitter& e, uint32_t map, Word task);
Word find_or_add_task_row(Emitter& e, uint32_t map, Word task);

std::vector<uint32_t> maps_named(const Unit& unit, std::string_view prefix);

void add_task_free_program(Unit& unit);

}  // namespace sonde::lower

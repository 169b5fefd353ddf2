#include "lower/context/task_rows.h"

#include <linux/bpf.h>

#include "arch/arch.h"
#include "lower/context/program.h"

namespace sonde::lower {
namespace {

// The buckets of a hash map are allocated up front, and a wildcard over fentry makes a map for each function.
constexpr uint32_t kMostThreads = 131072;
constexpr uint32_t kMostThreadsInLaterMaps = 16384;
constexpr size_t kLargeMaps = 4;
constexpr std::string_view kHashPrefix = "by_task_";

std::vector<uint32_t> hash_maps(const Unit& unit) { return maps_named(unit, kHashPrefix); }

Word task_row(Emitter& e, uint32_t map, Word task, bool adds) {
  if (e.unit.module.maps[map].type == BPF_MAP_TYPE_TASK_STORAGE) {
    return e.helper(BPF_FUNC_task_storage_get,
                    {e.map(map), task, 0, adds ? BPF_LOCAL_STORAGE_GET_F_CREATE + 0 : 0});
  }
  const std::string name = (adds ? "add_" : "find_") + e.unit.module.maps[map].name;
  const uint32_t routine = e.unit.subroutine(name, [&](Emitter& s) {
    const Address key = s.word_slot("task", s.argument(0));
    const auto find = [&] { return s.helper(BPF_FUNC_map_lookup_elem, {s.map(map), s.pointer_to(key)}); };
    if (adds) {
      const Word row = find();
      s.leave_if(row, row);
      const Address zeros = s.unit.zeros(s.unit.module.maps[map].value_size);
      s.helper(BPF_FUNC_map_update_elem,
               {s.map(map), s.pointer_to(key), s.pointer_to(zeros), BPF_NOEXIST + 0});
    }
    s.leave(find());
  });
  return e.call(routine, {e.scalar(task)});
}

}  // namespace

TaskRows fastest_rows(const Emitter& e, uint32_t row_size) {
  // New kernels take a task's storage, with a header, from an allocator that has nothing above two pages.
  if (row_size > (2 * arch::kSmallestPage) - 256) return TaskRows::kHash;
  // Creating it calls the allocator, which deadlocks under the scheduler's locks or its own.
  if (e.may_have_interrupts_off()) return TaskRows::kHash;
  // A uprobe can be preempted inside the helper, which then fails for every other task on that CPU.
  return e.is_in_uprobe() ? TaskRows::kHash : TaskRows::kStorage;
}

uint32_t task_map(Unit& unit, const std::string& name, uint32_t row_size, TaskRows kind) {
  if (kind == TaskRows::kStorage) {
    return unit.bpf_map({.name = name,
                         .type = BPF_MAP_TYPE_TASK_STORAGE,
                         .key_size = 4,
                         .value_size = row_size,
                         .flags = BPF_F_NO_PREALLOC});
  }
  return unit.bpf_map(
      {.name = std::string(kHashPrefix) + name,
       .type = BPF_MAP_TYPE_HASH,
       .key_size = 8,
       .value_size = row_size,
       .max_entries = hash_maps(unit).size() < kLargeMaps ? kMostThreads : kMostThreadsInLaterMaps,
       .flags = BPF_F_NO_PREALLOC});
}

Word find_task_row(Emitter& e, uint32_t map, Word task) { return task_row(e, map, task, false); }

Word find_or_add_task_row(Emitter& e, uint32_t map, Word task) { return task_row(e, map, task, true); }

std::vector<uint32_t> maps_named(const Unit& unit, std::string_view prefix) {
  std::vector<uint32_t> maps;
  for (uint32_t map = 0; map < unit.module.maps.size(); ++map) {
    if (unit.module.maps[map].name.starts_with(prefix)) maps.push_back(map);
  }
  return maps;
}

void add_task_free_program(Unit& unit) {
  const std::vector<uint32_t> maps = hash_maps(unit);
  add_internal_programs(unit, "sched_process_free", maps.size(), [&](Emitter& e, size_t index) {
    const mir::Builder::Scope scope(e);
    const Address key = e.word_slot("task", e.load(Emitter::at(e.context_pointer())));
    e.helper(BPF_FUNC_map_delete_elem, {e.map(maps[index]), e.pointer_to(key)});
  });
}

}  // namespace sonde::lower

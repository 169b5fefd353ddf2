#include "lower/context/entry_registers.h"

#include <linux/bpf.h>

#include "arch/arch.h"
#include "artifact/abi.h"
#include "base/bytes.h"
#include "lower/context/moves.h"
#include "lower/context/program.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kKeySize = 3 * kWord;
constexpr int64_t kRowEpoch = arch::kCallArguments.size() * kWord;
constexpr uint32_t kRowSize = kRowEpoch + kWord;
constexpr uint32_t kMostFrames = 16384;

// No probe sees a call end, so old rows give way to new ones.
Word table(Emitter& e) {
  return e.map(e.unit.bpf_map({.name = "entry_registers",
                               .type = BPF_MAP_TYPE_LRU_HASH,
                               .key_size = kKeySize,
                               .value_size = kRowSize,
                               .max_entries = kMostFrames}));
}

Word key_of(Emitter& e, uint64_t function, Word frame) {
  const Address key = e.slot("frame", kKeySize);
  e.store(key, e.pure_helper(BPF_FUNC_get_current_pid_tgid));
  e.store(key + kWord, frame);
  e.store(key + (int64_t{2} * kWord), function);
  return e.pointer_to(key);
}

}  // namespace

EntryRegisters find_entry_registers(Emitter& e, Word frame) {
  const artifact::Site& entry = *e.context->function_entry;
  e.unit.watched_entries.try_emplace({entry.target, entry.address}, entry, e.program().name, e.range);
  const Address row = e.slot("entry", kRowSize);
  const Word found = e.helper(BPF_FUNC_map_lookup_elem, {table(e), key_of(e, entry.address, frame)});
  e.zero(row, kRowSize);
  e.when(found, [&] { e.copy(row, Emitter::at(found), kRowSize); });
  // Epochs are stored plus one, so that the zeros match none.
  return {.are_known = e.equal(e.load(row + kRowEpoch), e.add(epoch(e), 1)), .words = row};
}

void add_entry_register_programs(Unit& unit) {
  const providers::Context context{
      .hook = artifact::Hook::kUprobe, .family = "uprobe", .has_registers = true};
  for (const auto& [place, watched] : unit.watched_entries) {
    Emitter e(unit, context, {watched.site}, watched.probe, watched.range);
    e.program().is_internal = e.program().bound_to_build = e.program().bound_to_sites = true;
    enter_program(e);
    filter_process(e);
    const Address row = e.slot("entry", kRowSize);
    for (size_t i = 0; i < arch::kCallArguments.size(); ++i)
      e.store(row + static_cast<int64_t>(i * kWord), register_at_site(e, arch::kCallArguments[i]));
    e.store(row + kRowEpoch, e.add(epoch(e), 1));
    const Word frame = e.add(register_at_site(e, arch::kStackPointer), arch::kCallPushes);
    e.helper(BPF_FUNC_map_update_elem,
             {table(e), key_of(e, watched.site.address, frame), e.pointer_to(row), uint64_t{BPF_ANY}});
    e.finish_program();
  }
}

}  // namespace sonde::lower

#include "mir/pointers.h"

#include <linux/bpf.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace sonde::mir {
namespace {

// A graph over a routine's registers and slots, along whose edges a mark spreads.
class Marks {
 public:
  explicit Marks(const Routine& routine)
      : register_count_(routine.register_count + 1), edges_(register_count_ + routine.slots.size()) {}

  [[nodiscard]] uint32_t slot(uint32_t id) const { return register_count_ + id; }
  void connect(uint32_t from, uint32_t to) { edges_[from].push_back(to); }
  void mark(uint32_t node) { pending_.push_back(node); }

  // The registers, then the slots.
  std::vector<bool> spread(size_t steps = SIZE_MAX) {
    std::vector<bool> marked(edges_.size());
    for (size_t step = 0; step <= steps && !pending_.empty(); ++step) {
      for (const uint32_t node : std::exchange(pending_, {})) {
        if (marked[node]) continue;
        marked[node] = true;
        pending_.insert(pending_.end(), edges_[node].begin(), edges_[node].end());
      }
    }
    return marked;
  }

 private:
  uint32_t register_count_;
  std::vector<std::vector<uint32_t>> edges_;
  std::vector<uint32_t> pending_;
};

template <typename Visit>
void for_each_in_routine(const Routine& routine, Visit visit) {
  for (const Function& function : routine.functions) {
    for (const Block& block : function.blocks) {
      for (const Instruction& instruction : block.instructions) visit(instruction);
    }
  }
}

bool makes_pointer(const Instruction& instruction) {
  if (instruction.op == Op::kHelper) {
    const uint64_t helper = instruction.immediate;
    return helper == BPF_FUNC_map_lookup_elem || helper == BPF_FUNC_map_lookup_percpu_elem ||
           helper == BPF_FUNC_ringbuf_reserve || helper == BPF_FUNC_task_storage_get;
  }
  return instruction.op == Op::kAddress || instruction.op == Op::kMap || instruction.op == Op::kContext;
}

bool is_word_of_slot(const Instruction& instruction) {
  return instruction.address.base == Address::Base::kSlot && instruction.size == 8;
}

void pass_pointers_on(const Instruction& instruction, Marks& marks) {
  const uint32_t result = instruction.result.id;
  if (makes_pointer(instruction) && result != 0) marks.mark(result);
  if (instruction.op == Op::kAdd || instruction.op == Op::kOpaque) {
    marks.connect(instruction.operands[0].id, result);
  } else if (instruction.op == Op::kSelect) {
    marks.connect(instruction.operands[1].id, result);
    marks.connect(instruction.operands[2].id, result);
  } else if (instruction.op == Op::kStore && is_word_of_slot(instruction)) {
    marks.connect(instruction.operands[0].id, marks.slot(instruction.address.id));
  } else if (instruction.op == Op::kLoad && is_word_of_slot(instruction)) {
    marks.connect(marks.slot(instruction.address.id), result);
  }
}

void mark_bases(const Instruction& instruction, Marks& marks) {
  const Op op = instruction.op;
  if (has_address(op) && instruction.address.base == Address::Base::kReg) marks.mark(instruction.address.id);
  if (op == Op::kCopy && instruction.source.base == Address::Base::kReg) marks.mark(instruction.source.id);
}

// Leads back from an address to the pointer and the index that it is made of. A mask or a kOpaque is
// where the proof of an index's bounds begins, so nothing before that matters.
void trace_addresses(const Instruction& instruction, Marks& marks) {
  const Op op = instruction.op;
  const uint32_t result = instruction.result.id;
  mark_bases(instruction, marks);
  if (op == Op::kAdd || op == Op::kSubtract || op == Op::kMultiply || op == Op::kShiftLeft) {
    for (const Reg operand : instruction.operands) marks.connect(result, operand.id);
  } else if (op == Op::kStore && is_word_of_slot(instruction)) {
    marks.connect(marks.slot(instruction.address.id), instruction.operands[0].id);
  } else if (op == Op::kLoad && is_word_of_slot(instruction)) {
    marks.connect(result, marks.slot(instruction.address.id));
  }
}

// The verifier asks nothing of the address that these read from, nor of what they return.
bool reads_any_address(const Instruction& instruction) {
  const uint64_t helper = instruction.immediate;
  return instruction.op == Op::kHelper &&
         (helper == BPF_FUNC_probe_read || helper == BPF_FUNC_probe_read_kernel ||
          helper == BPF_FUNC_probe_read_user);
}

void trace_sources(const Instruction& instruction, const std::vector<bool>& slots, Marks& marks) {
  const Op op = instruction.op;
  mark_bases(instruction, marks);
  const bool is_call = group_of(op) == OpGroup::kCall;
  const bool stores_tracked =
      op == Op::kStore && is_word_of_slot(instruction) && slots[instruction.address.id];
  const size_t count = reads_any_address(instruction) ? 2 : instruction.operands.size();
  for (size_t i = 0; i < count; ++i) {
    if (is_call || stores_tracked || op == Op::kReturn) {
      marks.mark(instruction.operands[i].id);
    } else if (instruction.result) {
      marks.connect(instruction.result.id, instruction.operands[i].id);
    }
  }
}

std::vector<bool> find_pointers(const Routine& routine) {
  Marks marks(routine);
  for_each_in_routine(routine, [&](const Instruction& each) { pass_pointers_on(each, marks); });
  return marks.spread();
}

}  // namespace

std::vector<bool> tracked_slots(const Routine& routine) {
  const std::vector<bool> pointers = find_pointers(routine);
  Marks marks(routine);
  for_each_in_routine(routine, [&](const Instruction& each) { trace_addresses(each, marks); });
  const std::vector<bool> in_addresses = marks.spread();
  std::vector<bool> tracked(routine.slots.size());
  for (uint32_t id = 0; id < tracked.size(); ++id) {
    const Slot& slot = routine.slots[id];
    tracked[id] =
        slot.is_tracked || (slot.size == 8 && (pointers[marks.slot(id)] || in_addresses[marks.slot(id)]));
  }
  return tracked;
}

std::vector<bool> tracked_registers(const Routine& routine) {
  const std::vector<bool> slots = tracked_slots(routine);
  Marks marks(routine);
  for_each_in_routine(routine, [&](const Instruction& each) { trace_sources(each, slots, marks); });
  // Where a bound matters, it is checked a few operations before the use.
  constexpr size_t kStepsFromCheckToUse = 6;
  std::vector<bool> marked = marks.spread(kStepsFromCheckToUse);
  marked.resize(routine.register_count + 1);
  const std::vector<bool> pointers = find_pointers(routine);
  for (size_t id = 0; id < marked.size(); ++id) marked[id] = marked[id] || pointers[id];
  return marked;
}

}  // namespace sonde::mir

#include "mir/forgettable.h"

#include <algorithm>

namespace sonde::mir {
namespace {

template <typename Visit>
void for_each_instruction(const Routine& routine, Visit visit) {
  for (const Function& function : routine.functions) {
    for (const Block& block : function.blocks) {
      for (const Instruction& instruction : block.instructions) visit(block, instruction);
    }
  }
}

}  // namespace

Forgettable::Forgettable(const Routine& routine)
    : meanings(routine.register_count + 1), forked_slots(routine.slots.size()) {
  // Imported C may count on a test that the script has made, of an index or for a null pointer.
  bool calls_c = false;
  for_each_instruction(routine,
                       [&](const Block&, const Instruction& each) { calls_c |= each.op == Op::kExternal; });
  if (calls_c) return;

  std::ranges::copy(routine.meanings, meanings.begin());
  std::vector<bool> script_slots(routine.slots.size());
  std::vector<const Block*> last_writer(routine.slots.size());
  for_each_instruction(routine, [&](const Block& block, const Instruction& each) {
    if (!has_address(each.op) || each.address.base != Address::Base::kSlot) return;
    const uint32_t id = each.address.id;
    const bool holds_script_value = routine.slots[id].holds_script_value;
    // A short string or tuple may be held in a register.
    if (each.op == Op::kLoad && holds_script_value) meanings[each.result.id] = Meaning::kVariable;
    if (holds_script_value || meanings[each.result.id] != Meaning::kNone) script_slots[id] = true;
    if (each.op != Op::kStore && each.op != Op::kCopy && each.op != Op::kZero) return;
    const bool is_from_table =
        holds_script_value && each.op == Op::kCopy && each.source.base == Address::Base::kReg;
    if (is_from_table || (last_writer[id] != nullptr && last_writer[id] != &block)) forked_slots[id] = true;
    last_writer[id] = &block;
  });
  for (size_t id = 0; id < forked_slots.size(); ++id) forked_slots[id] = forked_slots[id] && script_slots[id];
}

}  // namespace sonde::mir

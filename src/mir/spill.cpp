#include "mir/spill.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "mir/pointers.h"

namespace sonde::mir {
namespace {

// A value that is used within this many instructions stays in its register.
constexpr size_t kShortLife = 6;

struct Value {
  const Block* block = nullptr;  // where it is defined; null if it must not be spilled
  size_t position = 0;
  Address slot;
  bool is_spilled = false;

  [[nodiscard]] bool is_far_from(const Block& user, size_t use) const {
    return block != nullptr && (block != &user || use - position > kShortLife);
  }
};

class Spiller {
 public:
  explicit Spiller(Routine& routine)
      : routine_(routine), tracked_(tracked_registers(routine)), values_(tracked_.size()) {}

  void spill(Function& function) {
    for (const Block& block : function.blocks) find_definitions(block);
    for (const Block& block : function.blocks) find_far_uses(block);
    for (Block& block : function.blocks) rewrite(block);
  }

 private:
  void find_definitions(const Block& block) {
    for (size_t position = 0; position < block.instructions.size(); ++position) {
      const Instruction& instruction = block.instructions[position];
      if (instruction.result && instruction.op != Op::kConstant && !tracked_[instruction.result.id]) {
        values_[instruction.result.id] = {.block = &block, .position = position};
      }
    }
  }

  void find_far_uses(const Block& block) {
    for (size_t position = 0; position < block.instructions.size(); ++position) {
      for (const Reg operand : block.instructions[position].operands) {
        Value& value = values_[operand.id];
        if (value.is_spilled || !value.is_far_from(block, position)) continue;
        value.is_spilled = true;
        value.slot = {.id = static_cast<uint32_t>(routine_.slots.size())};
        routine_.slots.push_back({.name = "spill", .size = 8, .last = std::numeric_limits<uint32_t>::max()});
      }
    }
  }

  void rewrite(Block& block) {
    std::vector<Instruction> original = std::exchange(block.instructions, {});
    for (size_t position = 0; position < original.size(); ++position) {
      Instruction& instruction = original[position];
      const uint32_t location = instruction.location;
      for (Reg& operand : instruction.operands) {
        const Value& value = values_[operand.id];
        if (!value.is_far_from(block, position)) continue;
        operand = {++routine_.register_count};
        block.instructions.push_back(
            {.op = Op::kLoad, .result = operand, .size = 8, .location = location, .address = value.slot});
      }
      const Reg result = instruction.result;
      block.instructions.push_back(std::move(instruction));
      if (const Value& value = values_[result.id]; value.is_spilled) {
        block.instructions.push_back(
            {.op = Op::kStore, .size = 8, .location = location, .address = value.slot, .operands = {result}});
      }
    }
  }

  Routine& routine_;
  std::vector<bool> tracked_;
  std::vector<Value> values_;
};

}  // namespace

Routine spill_registers(Routine routine) {
  Spiller spiller(routine);
  for (Function& function : routine.functions) spiller.spill(function);
  return routine;
}

}  // namespace sonde::mir

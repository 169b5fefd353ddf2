#include "symbols/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <span>
#include <utility>

namespace sonde::symbols {
namespace {

using Operation = FrameRules::Operation;
using Expression = FrameRules::Expression;

// One form for each family of operations, so that evaluation has few cases.
Operation normalise(const Dwarf_Op& op) {
  const auto from = [&](uint8_t first) { return static_cast<uint64_t>(op.atom - first); };
  if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31)
    return {.code = DW_OP_constu, .first = from(DW_OP_lit0)};
  if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return {.code = DW_OP_constu, .first = op.number};
  if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
    return {.code = DW_OP_bregx, .first = from(DW_OP_breg0), .second = op.number};
  }
  return {.code = op.atom, .first = op.number, .second = op.number2};
}

Expression copy_expression(const Dwarf_Op* ops, size_t count) {
  if (count == 1 && ops->atom == DW_OP_regx) {
    return {{.code = DW_OP_bregx, .first = ops->number}, {.code = DW_OP_stack_value}};
  }
  Expression expression;
  for (const Dwarf_Op& op : std::span(ops, count)) expression.push_back(normalise(op));
  return expression;
}

std::optional<uint64_t> combine(uint8_t code, uint64_t a, uint64_t b) {
  switch (code) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_shl:
      return a << (b % 64);
    case DW_OP_shr:
      return a >> (b % 64);
    case DW_OP_ge:
      return static_cast<int64_t>(a) >= static_cast<int64_t>(b) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

Expression above_stack_pointer(uint64_t offset) {
  return {{.code = DW_OP_bregx, .first = arch::kDwarfStackPointer, .second = offset}};
}

// The part of DWARF's stack machine that compilers, linkers and hand-written assembly use for frames.
class Evaluator {
 public:
  Evaluator(const Registers& registers, const MemoryCopy& stack) : registers_(registers), stack_(stack) {}

  std::optional<uint64_t> run(const Expression& expression, uint64_t frame_address) {
    depth_ = 0;
    for (const Operation& op : expression) {
      const std::optional<uint64_t> value = step(op, frame_address);
      if (!value || depth_ == values_.size()) return std::nullopt;
      values_[depth_++] = *value;
    }
    return pop();
  }

 private:
  std::optional<uint64_t> pop() { return depth_ == 0 ? std::nullopt : std::optional(values_[--depth_]); }

  std::optional<uint64_t> step(const Operation& op, uint64_t frame_address) {
    if (op.code == DW_OP_call_frame_cfa) return frame_address;
    if (op.code == DW_OP_constu) return op.first;
    if (op.code == DW_OP_bregx) {
      return op.first < registers_.size() ? std::optional(registers_[op.first] + op.second) : std::nullopt;
    }
    const std::optional<uint64_t> top = pop();
    if (!top || op.code == DW_OP_stack_value) return top;
    if (op.code == DW_OP_plus_uconst) return *top + op.first;
    if (op.code == DW_OP_deref) return stack_.read(*top);
    const std::optional<uint64_t> below = pop();
    return !below || op.code == DW_OP_drop ? below : combine(op.code, *below, *top);
  }

  const Registers& registers_;
  const MemoryCopy& stack_;
  std::array<uint64_t, 8> values_{};
  size_t depth_ = 0;
};

}  // namespace

std::optional<FrameRules> FrameRules::of(Dwarf_Frame* frame) {
  if (frame == nullptr) return std::nullopt;
  FrameRules rules;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_info(frame, nullptr, nullptr, &rules.is_signal_frame_) != arch::kDwarfReturnAddress ||
      dwarf_frame_cfa(frame, &ops, &count) != 0) {
    return std::nullopt;
  }
  rules.frame_address_ = copy_expression(ops, count);
  for (int number = 0; std::cmp_less(number, arch::kDwarfRegisters); ++number) {
    std::array<Dwarf_Op, 3> storage{};
    if (dwarf_frame_register(frame, number, storage.data(), &ops, &count) != 0) continue;
    if (count > 0) rules.saved_.push_back({.number = number, .place = copy_expression(ops, count)});
    // libdw gives no operations and no pointer for a register that keeps its value.
    if (count == 0 && number == arch::kDwarfReturnAddress)
      rules.has_caller_ = arch::kLinkRegister && ops == nullptr;
  }
  return rules;
}

FrameRules FrameRules::without_frame() {
  FrameRules rules;
  rules.frame_address_ = above_stack_pointer(arch::kCallPushes);
  if (!arch::kLinkRegister)
    rules.saved_.push_back({.number = arch::kDwarfReturnAddress, .place = above_stack_pointer(0)});
  return rules;
}

FrameRules FrameRules::of_signal_return() {
  FrameRules rules;
  rules.is_signal_frame_ = true;
  rules.frame_address_ = above_stack_pointer(0);
  rules.saved_ = {{arch::kDwarfFramePointer, above_stack_pointer(arch::kSignalFramePointer)},
                  {arch::kDwarfStackPointer, above_stack_pointer(arch::kSignalStackPointer)},
                  {arch::kDwarfReturnAddress, above_stack_pointer(arch::kSignalLinkRegister)},
                  {arch::kDwarfProgramCounter, above_stack_pointer(arch::kSignalInstructionPointer)}};
  return rules;
}

std::optional<Registers> FrameRules::caller(const Registers& registers, const MemoryCopy& stack) const {
  if (!has_caller_) return Registers{};
  Evaluator evaluator(registers, stack);
  const std::optional<uint64_t> frame_address = evaluator.run(frame_address_, 0);
  if (!frame_address) return std::nullopt;

  Registers caller = registers;
  caller[arch::kDwarfStackPointer] = *frame_address;
  for (const Saved& saved : saved_) {
    std::optional<uint64_t> value = evaluator.run(saved.place, *frame_address);
    if (value && saved.place.back().code != DW_OP_stack_value) value = stack.read(*value);
    // In an epilogue the slot may lie below the copy, but then the register is already restored.
    if (value) caller[saved.number] = *value;
    if (!value && saved.number == arch::kDwarfReturnAddress) return std::nullopt;
  }
  if (!is_signal_frame_) caller[arch::kDwarfProgramCounter] = caller[arch::kDwarfReturnAddress];
  return caller;
}

}  // namespace sonde::symbols

#pragma once

#include <cstdint>
#include <vector>

namespace sonde::providers {

// A number that a probe computes from registers and memory. Each step takes its operands from a stack, and
// leaves its result there.
struct Formula {
  enum class Op : uint8_t {
    kNumber,         // `operand` itself
    kRegister,       // at the offset `operand` in struct pt_regs
    kEntryRegister,  // the same, as it was when the function was entered
    // On one number. `operand` is a size in bytes.
    kLoad,
    kZeroExtend,
    kSignExtend,
    // On two. `operand` is 1 if they are signed.
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kRemainder,
    kAnd,
    kOr,
    kXor,
    kShiftLeft,
    kShiftRight,
    kEqual,
    kLess,
  };
  struct Step {
    Op op = Op::kNumber;
    uint64_t operand = 0;
    bool operator==(const Step&) const = default;
  };

  static Formula number(uint64_t value) { return {{{Op::kNumber, value}}}; }
  static Formula in_register(uint32_t offset) { return {{{Op::kRegister, offset}}}; }

  [[nodiscard]] Formula then(Op op, uint64_t size) const {
    Formula longer = *this;
    longer.steps.push_back({op, size});
    return longer;
  }
  [[nodiscard]] Formula with(Op op, const Formula& right, bool is_signed = false) const {
    Formula both = *this;
    both.steps.insert(both.steps.end(), right.steps.begin(), right.steps.end());
    return both.then(op, is_signed ? 1 : 0);
  }
  // Constants are folded, so that equal places have equal formulas.
  [[nodiscard]] Formula plus(uint64_t addend) const {
    const size_t count = steps.size();
    if (count < 3 || steps[count - 1].op != Op::kAdd || steps[count - 2].op != Op::kNumber)
      return addend == 0 ? *this : with(Op::kAdd, number(addend));
    return Formula{{steps.begin(), steps.end() - 2}}.plus(steps[count - 2].operand + addend);
  }

  bool operator==(const Formula&) const = default;

  std::vector<Step> steps;
};

// Some consecutive bytes of a value that a compiler has taken apart.
struct Piece {
  enum class Kind : uint8_t {
    kMissing,
    kValue,   // the low bytes of `formula`
    kMemory,  // at the address `formula`
  };

  Kind kind = Kind::kMissing;
  uint32_t size = 0;
  Formula formula;

  bool operator==(const Piece&) const = default;
};
using Pieces = std::vector<Piece>;

}  // namespace sonde::providers

#pragma once

#include "lower/core/emitter.h"

// The integer rules: every operation is done in 64 bits, and only the sign of its result varies.
namespace sonde::lower {

enum class Arithmetic : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kAnd,
  kOr,
  kXor,
};

bool is_bitwise(Arithmetic op);
Type arithmetic_type(types::TypeTable& table, Arithmetic op, Type left, Type right);
// On two integers. Constants give a literal.
Value arithmetic(Emitter& e, Arithmetic op, const Value& left, const Value& right);
// Rounds toward zero. The divisor is not zero.
Word divide(Emitter& e, Word dividend, Word divisor, bool is_signed);

// left < right, for integers and pointers.
Word less_than(Emitter& e, const Value& left, const Value& right);

Value cast_scalar(Emitter& e, const Value& value, Type type);

}  // namespace sonde::lower

#include "lower/values/arithmetic.h"

#include <utility>

#include "lower/context/entry_memory.h"
#include "lower/values/traps.h"

namespace sonde::lower {
namespace {

bool may_be_negative(Type type) { return type->is_signed && !type->is_flexible; }

bool is_unsigned(Type type) { return !type->is_signed && !type->is(Kind::kBool); }

// Kernels before 6.6 have no signed division, so it is done on magnitudes.
Word with_sign(Emitter& e, Word value, Word sign) { return e.subtract(e.bit_xor(value, sign), sign); }

Word sign_of(Emitter& e, Word value) { return e.shift_right(value, 63, true); }

Word remainder(Emitter& e, Word dividend, Word divisor, bool is_signed) {
  if (!is_signed) return e.binary(mir::Op::kRemainder, dividend, divisor);
  const Word sign = sign_of(e, dividend);
  const Word magnitude =
      e.binary(mir::Op::kRemainder, with_sign(e, dividend, sign), with_sign(e, divisor, sign_of(e, divisor)));
  return with_sign(e, magnitude, sign);
}

Word checked_division(Emitter& e, Arithmetic op, Word dividend, Word divisor, bool is_signed) {
  if (divisor.is(0)) {
    e.error("division-by-zero"_tag, "division by zero").help("the divisor is always 0 here");
    return 1;
  }
  return e.choose(
      divisor,
      [&] {
        return op == Arithmetic::kDivide ? divide(e, dividend, divisor, is_signed)
                                         : remainder(e, dividend, divisor, is_signed);
      },
      [&] {
        e.count_loss(Cause::kWarning, "division by zero; the result is 1");
        return Word(1);
      });
}

Word compute(Emitter& e, Arithmetic op, Word left, Word right, bool is_signed) {
  switch (op) {
    case Arithmetic::kAdd:
      return e.add(left, right);
    case Arithmetic::kSubtract:
      return e.subtract(left, right);
    case Arithmetic::kMultiply:
      return e.multiply(left, right);
    case Arithmetic::kDivide:
    case Arithmetic::kRemainder:
      return checked_division(e, op, left, right, is_signed);
    case Arithmetic::kShiftLeft:
      return e.shift_left(left, e.bit_and(right, 63));
    case Arithmetic::kShiftRight:
      return e.shift_right(left, e.bit_and(right, 63), is_signed);
    case Arithmetic::kAnd:
      return e.bit_and(left, right);
    case Arithmetic::kOr:
      return e.bit_or(left, right);
    case Arithmetic::kXor:
      return e.bit_xor(left, right);
  }
  std::unreachable();
}

}  // namespace

bool is_bitwise(Arithmetic op) {
  return op == Arithmetic::kAnd || op == Arithmetic::kOr || op == Arithmetic::kXor;
}

Type arithmetic_type(types::TypeTable& table, Arithmetic op, Type left, Type right) {
  if (is_bitwise(op) && left->is(Kind::kBool) && right->is(Kind::kBool)) return left;
  if (op == Arithmetic::kSubtract) return table.integer(8, true);
  if (op == Arithmetic::kShiftLeft || op == Arithmetic::kShiftRight) right = left;
  const auto is_uint64 = [](Type type) { return is_unsigned(type) && type->size == 8; };
  if (is_bitwise(op) && (is_uint64(left) || is_uint64(right))) return table.integer(8, false);
  if (may_be_negative(left) || may_be_negative(right)) {
    const auto is_always = [](Type type) { return may_be_negative(type) && !type->is_declared_signed; };
    return is_always(left) || is_always(right) ? table.integer(8, true) : table.declared_signed(8);
  }
  return is_unsigned(left) || is_unsigned(right) ? table.integer(8, false) : table.flexible_integer(8);
}

Value arithmetic(Emitter& e, Arithmetic op, const Value& left, const Value& right) {
  const Type type = arithmetic_type(e.types, op, left.type, right.type);
  const Word result = compute(e, op, left.word, right.word, type->is_signed);
  if (result.is_constant() && left.is_literal && right.is_literal)
    return e.literal(result.value(), may_be_negative(type) && result.signed_value() < 0);
  Value value = scalar_value(type, result);
  value.hint.time_reach = time_reach_of(op, left, right);
  if (op == Arithmetic::kAdd || op == Arithmetic::kSubtract)
    value.entry = is_read_at_entry(right.entry) && op == Arithmetic::kAdd ? right.entry : left.entry;
  return value;
}

Word divide(Emitter& e, Word dividend, Word divisor, bool is_signed) {
  if (!is_signed) return e.binary(mir::Op::kDivide, dividend, divisor);
  const Word left_sign = sign_of(e, dividend);
  const Word right_sign = sign_of(e, divisor);
  const Word magnitude =
      e.binary(mir::Op::kDivide, with_sign(e, dividend, left_sign), with_sign(e, divisor, right_sign));
  return with_sign(e, magnitude, e.bit_xor(left_sign, right_sign));
}

Word less_than(Emitter& e, const Value& left, const Value& right) {
  // Only an unsigned order means anything for addresses.
  const bool has_pointer = left.is(Kind::kPointer) || right.is(Kind::kPointer);
  const bool is_signed = arithmetic_type(e.types, Arithmetic::kAdd, left.type, right.type)->is_signed;
  return e.less(left.word, right.word, is_signed && !has_pointer);
}

Value cast_scalar(Emitter& e, const Value& value, Type type) {
  if (type->is(Kind::kBool)) return e.boolean(e.not_equal(value.word, 0));
  if (!type->is(Kind::kPointer)) {
    Value number = scalar_value(type, e.extend(value.word, type->size, type->is_signed));
    number.entry = value.entry;
    if (type->size == 8) number.hint = value.hint;
    return number;
  }
  const Space space = type->space == Space::kUnknown ? value.type->space : type->space;
  Value pointer = scalar_value(e.types.pointer(type->element, space, type->is_reference), value.word);
  pointer.provenance = value.provenance;
  pointer.entry = value.entry;
  return pointer;
}

}  // namespace sonde::lower

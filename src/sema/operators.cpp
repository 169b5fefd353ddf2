#include <array>
#include <optional>
#include <utility>

#include "ast/parse.h"
#include "base/bytes.h"
#include "lower/context/arguments.h"
#include "lower/maps/maps.h"
#include "lower/values/arithmetic.h"
#include "lower/values/fields.h"
#include "lower/values/library.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"
#include "lower/values/strings.h"
#include "lower/values/traps.h"
#include "sema/evaluator.h"

namespace sonde::sema {
namespace {

using ast::BinaryOp;
using lower::Arithmetic;

// Nothing for a comparison or a logical operator.
std::optional<Arithmetic> arithmetic_of(BinaryOp op) {
  static constexpr auto kOperations = std::to_array<std::pair<BinaryOp, Arithmetic>>({
      {BinaryOp::kAdd, Arithmetic::kAdd},
      {BinaryOp::kSubtract, Arithmetic::kSubtract},
      {BinaryOp::kMultiply, Arithmetic::kMultiply},
      {BinaryOp::kDivide, Arithmetic::kDivide},
      {BinaryOp::kRemainder, Arithmetic::kRemainder},
      {BinaryOp::kShiftLeft, Arithmetic::kShiftLeft},
      {BinaryOp::kShiftRight, Arithmetic::kShiftRight},
      {BinaryOp::kBitAnd, Arithmetic::kAnd},
      {BinaryOp::kBitOr, Arithmetic::kOr},
      {BinaryOp::kBitXor, Arithmetic::kXor},
  });
  for (const auto& [written, operation] : kOperations) {
    if (written == op) return operation;
  }
  return std::nullopt;
}

bool is_equality(BinaryOp op) { return op == BinaryOp::kEqual || op == BinaryOp::kNotEqual; }

bool may_become_uint64(const Value& value) {
  return !value.is_constant() &&
         (value.type->is_flexible || (!value.type->is_signed && value.type->size < 8));
}

// These results are signed now, but would be unsigned if an operand still widened. Types never narrow
// again, so the sign is claimed only once they have settled.
Value postpone_sign(Emitter& e, Value result) {
  lower::Inference& inference = e.unit.inference;
  if (!result.type->is_signed || result.type->is_flexible ||
      inference.guess != lower::Inference::Guess::kNothing)
    return result;
  inference.read_unknown = true;
  result.type = e.types.flexible_integer(result.type->size);
  return result;
}

Value refuse(Emitter& e, BinaryOp op, const Value& left, const Value& right) {
  const auto either = [&](Kind kind) { return left.is(kind) || right.is(kind); };
  e.unit.inference.note_mismatch(left.type, right.type);
  std::string help;
  if (either(Kind::kString) && either(Kind::kPointer)) {
    help = "read the text behind the pointer with str(...)";
  } else if (either(Kind::kString) && either(Kind::kInteger) && is_equality(op)) {
    help = "compare a number with a number, without quotes; if it is the address of a text, use str(...)";
  } else if (left.is(Kind::kString) && right.is(Kind::kString)) {
    help = op == BinaryOp::kAdd ? "+ joins only literals: write str_concat(a, b)"
                                : "strings can be compared with == and !=, and with strncmp()";
  } else if (either(Kind::kPointer)) {
    help = "cast the pointer to a number: (uint64)...";
  } else if (is_equality(op)) {
    help = "both sides must be of one kind: numbers, strings, or tuples of the same shape";
  } else {
    help = "it takes integers";
  }
  e.error("bad-operands"_tag, fmt::format("'{}' cannot take {} and {}", ast::spelling(op),
                                          describe(left.type), describe(right.type)))
      .help(std::move(help));
  return e.unknown();
}

void warn_of_futile_test(Emitter& e, BinaryOp op, const Value& left, const Value& right) {
  using enum lower::Test;
  const bool is_strict = op == BinaryOp::kLess || op == BinaryOp::kGreaterEqual;
  lower::warn_if_result_never_is(e, left, is_equality(op) ? kEqual : is_strict ? kBelow : kAtMost, right);
  lower::warn_if_result_never_is(e, right, is_equality(op) ? kEqual : is_strict ? kAtMost : kBelow, left);
}

// A string of a library is compared with a string by its text, and a smart pointer or an interface with a
// number.
Value comparable(Emitter& e, const Value& value, const Value& other) {
  if (other.is(Kind::kString)) return lower::library_text(e, value).value_or(value);
  return other.type->is_scalar() ? lower::nullable_word(e, value).value_or(value) : value;
}

Value compare(Emitter& e, BinaryOp op, const Value& left, const Value& right) {
  const bool are_scalars = left.type->is_scalar() && right.type->is_scalar();
  if (are_scalars) warn_of_futile_test(e, op, left, right);
  if (is_equality(op)) {
    if (!are_scalars && lower::join(e.types, left.type, right.type) == nullptr)
      return refuse(e, op, left, right);
    if (are_scalars && op == BinaryOp::kNotEqual) return e.boolean(e.not_equal(left.word, right.word));
    const Word same = lower::equal_values(e, left, right);
    return e.boolean(op == BinaryOp::kEqual ? same : e.equal(same, 0));
  }
  if (!are_scalars) return refuse(e, op, left, right);
  const bool is_mirrored = op == BinaryOp::kGreater || op == BinaryOp::kLessEqual;
  const Word less = lower::less_than(e, is_mirrored ? right : left, is_mirrored ? left : right);
  return e.boolean(op == BinaryOp::kLess || op == BinaryOp::kGreater ? less : e.equal(less, 0));
}

Value pointer_arithmetic(Emitter& e, BinaryOp op, const Value& left, const Value& right) {
  const Value& pointer = left.is(Kind::kPointer) ? left : right;
  const Value& other = left.is(Kind::kPointer) ? right : left;
  const bool subtracts = op == BinaryOp::kSubtract && left.is(Kind::kPointer);
  if ((op != BinaryOp::kAdd && !subtracts) || !other.type->is_scalar()) return refuse(e, op, left, right);
  const Word size = lower::size_of(e, pointer.type->element);
  if (other.is(Kind::kPointer)) {
    if (!subtracts || size.is(0)) return refuse(e, op, left, right);
    return e.signed_value(lower::divide(e, e.subtract(left.word, right.word), size, true));
  }
  const Word bytes = e.multiply(other.word, size);
  Value moved = lower::scalar_value(pointer.type,
                                    subtracts ? e.subtract(pointer.word, bytes) : e.add(pointer.word, bytes));
  moved.entry = pointer.entry;
  return moved;
}

std::optional<Value> literal_arithmetic(Emitter& e, const Value& left, const Value& right) {
  if (right.is(Form::kText))
    return with_own_text(e.literal(left.text + right.text), is_own(left) && is_own(right));
  if (!right.is_constant() || right.word.value() > left.text.size()) return std::nullopt;
  return with_own_text(e.literal(left.text.substr(right.word.value())), is_own(left));
}

}  // namespace

Value Evaluator::apply(BinaryOp op, const Value& left, const Value& right) {
  Emitter& emitter = e();
  const std::optional<Arithmetic> operation = arithmetic_of(op);
  if (left.is_unknown() || right.is_unknown()) {
    if (!operation) return emitter.boolean(emitter.cpu());
    if (script_.inference.guess == lower::Inference::Guess::kNothing) return emitter.unknown();
    return lower::scalar_value(emitter.types.flexible_integer(8), emitter.cpu());
  }
  if (!is_equality(op) || left.type->is_float != right.type->is_float)
    lower::warn_if_float(emitter, left.type->is_float ? left : right);
  if (!operation)
    return compare(emitter, op, comparable(emitter, left, right), comparable(emitter, right, left));
  if (left.type->is_integer() && right.type->is_integer()) {
    const Value result = lower::arithmetic(emitter, *operation, left, right);
    return lower::is_bitwise(*operation) && (may_become_uint64(left) || may_become_uint64(right))
               ? postpone_sign(emitter, result)
               : result;
  }
  if (left.is(Kind::kPointer) || right.is(Kind::kPointer))
    return pointer_arithmetic(emitter, op, left, right);
  if (op == BinaryOp::kAdd && left.is(Form::kText)) {
    if (std::optional<Value> joined = literal_arithmetic(emitter, left, right)) return *std::move(joined);
  }
  return refuse(emitter, op, left, right);
}

Value Evaluator::evaluate(const ast::Binary& binary, Use use) {
  if (binary.op == BinaryOp::kAnd || binary.op == BinaryOp::kOr) return logical(binary);
  if (binary.op == BinaryOp::kCoalesce) return coalesce(binary);
  if (std::optional<Value> cast = cast_in_disguise(binary)) return *std::move(cast);
  if (use == Use::kDiscarded && environment_->macro == nullptr) {
    e().warning("unused-value"_tag, e().range, "the result of this is not used")
        .help(binary.op == BinaryOp::kEqual ? "to assign, write = rather than =="
                                            : "assign it, or remove it");
  }
  // A parameter stays undecided until the other side shows whether a string is wanted.
  const auto side = [&](const ast::Node& node) {
    Value value = visit(node);
    const ScopedValue at(e().range, node.range);
    return value.is(Form::kParameter) ? value : lower::rvalue(e(), value);
  };
  Value left = side(*binary.left);
  if (left.is_borrowed || left.is(Form::kParts))
    left = may_assign(*binary.right) ? lower::detach(e(), left) : left;
  Value right = side(*binary.right);
  if (binary.op == BinaryOp::kAdd && left.is(Form::kParameter) && right.is_constant() &&
      right.type->is_flexible) {
    left.word = e().add(left.word, right.word);
    return left;
  }
  const auto decide = [&](const Value& value, const Value& other) {
    return other.is(Kind::kString) ? lower::rvalue_as_string(e(), value) : lower::rvalue(e(), value);
  };
  if (left.is(Form::kParameter)) left = decide(left, right);
  if (right.is(Form::kParameter)) right = decide(right, left);
  return apply(binary.op, left, right);
}

Value Evaluator::logical(const ast::Binary& binary) {
  const bool is_and = binary.op == BinaryOp::kAnd;
  const uint32_t tests_before = field_tests_;
  const Word left = condition(*binary.left);
  const ModeScope guarded(*this, &Mode::is_field_guarded,
                          mode_.is_field_guarded || field_tests_ != tests_before);
  const auto right = [&] { return condition(*binary.right); };
  const auto settled = [&] { return Word(!is_and); };
  if (left.is(is_and ? 0 : 1)) unreachable(right);
  return e().boolean(is_and ? e().choose(left, right, settled) : e().choose(left, settled, right));
}

Value Evaluator::coalesce(const ast::Binary& binary) {
  if (spelled_out(*binary.left).as<ast::Field>() == nullptr) {
    e().error("bad-coalesce"_tag, binary.left->range,
              "the left side of ?? must be a field, such as args.name")
        .help("to fall back when a value is zero, write ?: instead");
    return e().unknown();
  }
  Fallible fallible;
  if (e().is_portable()) {
    const Type fallback = type_only(*binary.right).type;
    if (fallback->is_integer()) fallible.field.assumed_type = e().types.integer(8, true);
    if (fallback->is(Kind::kPointer)) fallible.field.assumed_type = fallback;
    if (fallback->is(Kind::kString) || fallback->is_text)
      fallible.field.assumed_type = e().types.string(e().config().max_strlen);
  }
  Value left;
  {
    const ModeScope optional(*this, &Mode::fallible, &fallible);
    left = value_of(*binary.left);
  }
  const auto fallback = [&] { return value_of(*binary.right); };
  if (fallible.is_missing) return fallback();
  if (fallible.field.is_present.is(1)) return left;
  return conditional(&binary, fallible.field.is_present, [&] { return left; }, fallback);
}

Value Evaluator::address_of(const ast::Node& operand) {
  const Closure place = resolve(operand);
  const ScopedValue owner(environment_, place.environment);
  if (const auto* map = place.node->as<ast::Map>()) {
    lower::MapInfo* info = use_map(*map);
    // A C function may write anything through the pointer.
    if (info != nullptr) script_.inference.note_traced(info->value);
    return info == nullptr ? e().unknown() : lower::map_address(e(), *info, key_of(*map));
  }
  Value value = visit(*place.node);
  if (value.is_unknown()) return value;
  if (const auto* name = place.node->as<ast::Variable>()) {
    if (value.origin != nullptr) script_.inference.note_traced(*value.origin);
    const Word address = e().scalar(e().pointer_to(use_variable(name->name)->address));
    return lower::scalar_value(e().types.pointer(value.type, Space::kKernel), address);
  }
  if (!value.is(Form::kRemote)) {
    e().error("not-addressable"_tag, "& takes a variable, a map, or a field that is a struct or an array")
        .help("for the address of another field, add offsetof(...) to (uint64)pointer");
    return e().unknown();
  }
  Value pointer = lower::scalar_value(e().types.pointer(value.type, value.space), value.word);
  pointer.provenance = value.provenance;
  pointer.entry = value.entry;
  return pointer;
}

Value Evaluator::dereference(const Value& pointer) {
  if (pointer.is_unknown() || pointer.is(Form::kArgs)) return pointer;
  if (pointer.is(Kind::kArray)) return lower::element_at(e(), pointer, 0);
  const Value value = lower::rvalue(e(), lower::owned_pointer(e(), pointer).value_or(pointer));
  if (value.is(Kind::kInteger) || (value.is(Kind::kPointer) && value.type->element->is(Kind::kVoid))) {
    return lower::value_at(e(), e().types.integer(8, false), lower::locate(e(), value));
  }
  if (value.is(Kind::kPointer)) return lower::element_at(e(), value, 0);
  e().error("not-a-pointer"_tag, fmt::format("* takes a pointer, not {}", describe(value.type)));
  return e().unknown();
}

Value Evaluator::apply(ast::UnaryOp op, const ast::Node& operand) {
  if (op == ast::UnaryOp::kNot) return e().boolean(e().equal(condition(operand), 0));
  if (op == ast::UnaryOp::kAddressOf) return address_of(operand);
  if (op == ast::UnaryOp::kDereference) return dereference(visit(operand));
  const Value value = value_of(operand);
  if (value.is_unknown()) return value;
  if (!value.type->is_integer()) {
    e().error("bad-operands"_tag, fmt::format("'{}' cannot take {}", op == ast::UnaryOp::kNegate ? '-' : '~',
                                              describe(value.type)));
    return e().unknown();
  }
  if (op == ast::UnaryOp::kNegate)
    return lower::arithmetic(e(), Arithmetic::kSubtract, e().literal(0), value);
  const Word flipped = e().bit_xor(value.word, -1);
  if (!value.type->is_signed)
    return e().unsigned_value(e().extend(flipped, value.type->size, false), value.type->size);
  if (value.is_literal) return e().literal(flipped.value(), flipped.signed_value() < 0);
  const Value result = e().signed_value(flipped, value.type->size);
  return may_become_uint64(value) ? postpone_sign(e(), result) : result;
}

Value Evaluator::evaluate(const ast::Unary& unary, Use /*use*/) { return apply(unary.op, *unary.operand); }

}  // namespace sonde::sema

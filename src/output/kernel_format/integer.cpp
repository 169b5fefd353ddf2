#include "output/kernel_format/integer.h"

#include <cstdlib>

#include "output/data/aggregate.h"
#include "output/data/value.h"

namespace sonde::output::trace {

namespace {

IntegerType type_of(Integer value) { return {value.is_long ? 8U : 4U, value.is_signed}; }

IntegerType common_type(Integer a, Integer b) {
  if (a.is_long != b.is_long) return type_of(a.is_long ? a : b);
  return {type_of(a).size, a.is_signed && b.is_signed};
}

std::optional<bool> compare(std::string_view op, Wide a, Wide b) {
  if (op == "==") return a == b;
  if (op == "!=") return a != b;
  if (op == "<") return a < b;
  if (op == "<=") return a <= b;
  if (op == ">") return a > b;
  if (op == ">=") return a >= b;
  if (op == "&&") return a != 0 && b != 0;
  if (op == "||") return a != 0 || b != 0;
  return std::nullopt;
}

Wide calculate(char op, Wide a, Wide b) {
  switch (op) {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
    case '/':
      return b == 0 ? 0 : a / b;
    case '%':
      return b == 0 ? 0 : a % b;
    case '&':
      return a & b;
    case '|':
      return a | b;
    case '^':
      return a ^ b;
    default:
      return 0;
  }
}

Integer combine(std::string_view op, Integer left, Integer right) {
  if (op == "<<") return convert(left.bits << (right.bits & 63), type_of(left));
  if (op == ">>") {
    return convert(static_cast<uint64_t>(widen(left.bits, left.is_signed) >> (right.bits & 63)),
                   type_of(left));
  }
  const IntegerType type = common_type(left, right);
  const Wide a = widen(convert(left.bits, type).bits, type.is_signed);
  const Wide b = widen(convert(right.bits, type).bits, type.is_signed);
  if (const std::optional<bool> truth = compare(op, a, b)) return {.bits = *truth ? 1U : 0U};
  return convert(static_cast<uint64_t>(calculate(op.empty() ? '\0' : op.front(), a, b)), type);
}

}  // namespace

IntegerType type_named(std::string_view name) {
  if (name.contains('*') || name == "size_t") return {8, false};
  if (name == "gfp_t" || name == "dev_t" || name == "unsigned") return {4, false};
  const bool is_unsigned = name.contains("unsigned");
  if (name.contains("long")) return {8, !is_unsigned};
  if (name.contains("short")) return {2, !is_unsigned};
  if (name.contains("char")) return {1, !is_unsigned && name.contains("signed")};
  if (name == "int" || name.ends_with(" int")) return {4, !is_unsigned};

  // u8, __s16, __be32, uint64_t and the like.
  if (name.starts_with("__")) name.remove_prefix(2);
  if (name.ends_with("_t")) name.remove_suffix(2);
  const size_t digits = name.find_first_of("0123456789");
  const std::string_view family = name.substr(0, digits);
  const bool is_signed = family == "s" || family == "int";
  if (!is_signed && family != "u" && family != "uint" && family != "be" && family != "le") return {};
  for (const size_t size : {1, 2, 4, 8}) {
    if (slice(name, digits) == std::to_string(size * 8)) return {size, is_signed};
  }
  return {};
}

Integer convert(uint64_t bits, IntegerType type) {
  return {.bits = extend_bits(bits, type.size * 8, type.is_signed),
          .is_signed = type.is_signed || type.size < 4,
          .is_long = type.size > 4};
}

Integer parse_literal(const char* text) {
  char* end = nullptr;
  const uint64_t bits = std::strtoull(text, &end, 0);
  if (end == text) return {.is_known = false};
  const std::string_view suffix = end;
  const bool is_decimal = text[0] != '0';
  const bool says_unsigned = suffix.find_first_of("uU") != std::string_view::npos;
  const bool is_long = suffix.find_first_of("lL") != std::string_view::npos ||
                       bits > (is_decimal && !says_unsigned ? uint64_t{INT32_MAX} : UINT32_MAX);
  const bool fits_signed = text[0] == '-' || bits <= (is_long ? INT64_MAX : INT32_MAX);
  return {.bits = bits, .is_signed = fits_signed && !says_unsigned, .is_long = is_long};
}

Integer apply_unary(std::string_view op, Integer operand) {
  Integer result = operand;
  if (op == "!") result = {.bits = operand.bits == 0 ? 1U : 0U};
  if (op == "-") result = convert(-operand.bits, type_of(operand));
  if (op == "~") result = convert(~operand.bits, type_of(operand));
  result.is_known = operand.is_known;
  return result;
}

Integer apply_binary(std::string_view op, Integer left, Integer right) {
  if (!left.is_known || !right.is_known) return {.is_known = false};
  return combine(op, left, right);
}

}  // namespace sonde::output::trace

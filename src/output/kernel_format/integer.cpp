#include "output/kernel_format/integer.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "base/bytes.h"

namespace sonde::output::trace {

namespace {

IntegerType type_of(Integer value) { return {value.is_long ? 8U : 4U, value.is_signed}; }

IntegerType common_type(Integer a, Integer b) {
  if (a.is_long != b.is_long) return type_of(a.is_long ? a : b);
  return {type_of(a).size, a.is_signed && b.is_signed};
}

using enum Operator::Gives;

constexpr auto kOperators = std::to_array<Operator>({
    {"||", 0, kTruth, [](Wide a, Wide b) -> Wide { return a != 0 || b != 0; }},
    {"&&", 1, kTruth, [](Wide a, Wide b) -> Wide { return a != 0 && b != 0; }},
    {"|", 2, kCommonType, [](Wide a, Wide b) -> Wide { return a | b; }},
    {"^", 3, kCommonType, [](Wide a, Wide b) -> Wide { return a ^ b; }},
    {"&", 4, kCommonType, [](Wide a, Wide b) -> Wide { return a & b; }},
    {"==", 5, kTruth, [](Wide a, Wide b) -> Wide { return a == b; }},
    {"!=", 5, kTruth, [](Wide a, Wide b) -> Wide { return a != b; }},
    {"<", 6, kTruth, [](Wide a, Wide b) -> Wide { return a < b; }},
    {"<=", 6, kTruth, [](Wide a, Wide b) -> Wide { return a <= b; }},
    {">", 6, kTruth, [](Wide a, Wide b) -> Wide { return a > b; }},
    {">=", 6, kTruth, [](Wide a, Wide b) -> Wide { return a >= b; }},
    {"<<", 7, kLeftType, [](Wide a, Wide b) -> Wide { return a << (b & 63); }},
    {">>", 7, kLeftType, [](Wide a, Wide b) -> Wide { return a >> (b & 63); }},
    {"+", 8, kCommonType, [](Wide a, Wide b) -> Wide { return a + b; }},
    {"-", 8, kCommonType, [](Wide a, Wide b) -> Wide { return a - b; }},
    {"*", 9, kCommonType, [](Wide a, Wide b) -> Wide { return a * static_cast<int64_t>(b); }},
    {"/", 9, kCommonType, [](Wide a, Wide b) -> Wide { return b == 0 ? 0 : a / b; }},
    {"%", 9, kCommonType, [](Wide a, Wide b) -> Wide { return b == 0 ? 0 : a % b; }},
});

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
  const bool fits_signed = bits <= (is_long ? INT64_MAX : INT32_MAX);
  return {.bits = bits, .is_signed = fits_signed && !says_unsigned, .is_long = is_long};
}

const Operator* find_operator(std::string_view text) {
  const auto* const found = std::ranges::find(kOperators, text, &Operator::text);
  return found == kOperators.end() ? nullptr : found;
}

Integer calculate(const Operator& op, Integer left, Integer right) {
  if (!left.is_known || !right.is_known) return {.is_known = false};
  const IntegerType type = op.gives == kLeftType ? type_of(left) : common_type(left, right);
  const Wide result = op.compute(widen(convert(left.bits, type).bits, type.is_signed),
                                 widen(convert(right.bits, type).bits, type.is_signed));
  return convert(static_cast<uint64_t>(result), op.gives == kTruth ? IntegerType{4, true} : type);
}

}  // namespace sonde::output::trace

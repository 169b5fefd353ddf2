#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "output/data/aggregate.h"

// The integer arithmetic of C, for the expressions in a tracepoint's `print fmt`.
namespace sonde::output::trace {

// A value after the usual promotions.
struct Integer {
  uint64_t bits = 0;  // extended by its sign
  bool is_signed = true;
  bool is_long = false;
  bool is_known = true;  // not if it depends on a variable of the kernel
};

struct IntegerType {
  size_t size = 0;  // 0: not a type that we know
  bool is_signed = false;
};

struct Operator {
  enum class Gives : uint8_t { kTruth, kCommonType, kLeftType };

  std::string_view text;
  int precedence;  // higher binds more tightly
  Gives gives;
  Wide (*compute)(Wide, Wide);
};

IntegerType type_named(std::string_view name);
Integer convert(uint64_t bits, IntegerType type);
Integer parse_literal(const char* text);
// Null if `text` is not a binary operator.
const Operator* find_operator(std::string_view text);
Integer calculate(const Operator& op, Integer left, Integer right);

}  // namespace sonde::output::trace

#include "ast/operators.h"

#include <algorithm>
#include <array>

#include "ast/parse.h"

namespace sonde::ast {
namespace {

constexpr auto kOperators = std::to_array<Operator>({
    {"??", BinaryOp::kCoalesce, 0},  {"||", BinaryOp::kOr, 1},         {"&&", BinaryOp::kAnd, 2},
    {"|", BinaryOp::kBitOr, 3},      {"^", BinaryOp::kBitXor, 4},      {"&", BinaryOp::kBitAnd, 5},
    {"==", BinaryOp::kEqual, 6},     {"!=", BinaryOp::kNotEqual, 6},   {"<", BinaryOp::kLess, 7},
    {"<=", BinaryOp::kLessEqual, 7}, {">", BinaryOp::kGreater, 7},     {">=", BinaryOp::kGreaterEqual, 7},
    {"<<", BinaryOp::kShiftLeft, 8}, {">>", BinaryOp::kShiftRight, 8}, {"+", BinaryOp::kAdd, 9},
    {"-", BinaryOp::kSubtract, 9},   {"*", BinaryOp::kMultiply, 10},   {"/", BinaryOp::kDivide, 10},
    {"%", BinaryOp::kRemainder, 10},
});

}  // namespace

const Operator* find_operator(std::string_view text) {
  const auto* found = std::ranges::find(kOperators, text, &Operator::text);
  return found == kOperators.end() ? nullptr : found;
}

std::string_view spelling(BinaryOp op) { return std::ranges::find(kOperators, op, &Operator::op)->text; }

}  // namespace sonde::ast

#pragma once

#include <string_view>

#include "ast/ast.h"

namespace sonde::ast {

struct Operator {
  std::string_view text;
  BinaryOp op;
  int precedence;  // higher binds more tightly
};

// Null if `text` is not a binary operator.
const Operator* find_operator(std::string_view text);

}  // namespace sonde::ast

#pragma once

#include <string>

#include "ast/ast.h"

namespace sonde::ast {

// The tree for -d ast: one node a line, with its children indented below it.
std::string dump(const Program& program, const Sources& sources);

// A tree on one line, such as (+ $a (* 2 $b)).
std::string dump(const Node& node);

}  // namespace sonde::ast

#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace sonde::ast {

// Some parts of a script do not follow the lexer's rules. Each function gives the length of such a part at
// the start of `text`.

// A line for the C preprocessor, with its continuation lines.
size_t directive_length(std::string_view text);

// A struct, union, enum or typedef, with its semicolon if it has one. Nothing if it never ends.
std::optional<size_t> c_definition_length(std::string_view text);

// An attach point, up to white space, a comma, a brace or the slash of a predicate.
size_t attach_point_length(std::string_view text);

}  // namespace sonde::ast

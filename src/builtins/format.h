#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "builtins/builtin.h"

namespace sonde::builtins {

// Checks the arguments after the first against the printf format in the first, and gives them as values.
std::optional<std::vector<Value>> format_arguments(const Call& call);

// The format with each constant control character of a %c written into it, and taken out of `values`. That
// makes it the script's own text, which a terminal gets as it is.
std::string with_constant_characters(std::string_view format, std::vector<Value>& values);

}  // namespace sonde::builtins

#pragma once

#include <optional>
#include <vector>

#include "builtins/builtin.h"

namespace sonde::builtins {

// Checks the arguments after the first against the printf format in the first, and gives them as values.
std::optional<std::vector<Value>> format_arguments(const Call& call);

}  // namespace sonde::builtins

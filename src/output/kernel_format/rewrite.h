#pragma once

#include <string>
#include <string_view>

#include "output/data/names.h"

namespace sonde::output::trace {

// A format file whose `print fmt` says the same in the C that libtraceevent reads rightly. The library
// gets precedence wrong even across parentheses (3 * (1 + 2) is 5), so each operation is wrapped in a
// cast that changes nothing. Enumerators, characters and sizes become numbers, and helpers that it
// lacks are spelled out. A `print fmt` that is more than expressions is cut off.
std::string rewrite_format(std::string_view text, Names& names);

}  // namespace sonde::output::trace

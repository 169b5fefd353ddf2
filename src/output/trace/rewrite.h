#pragma once

#include <string>
#include <string_view>

#include "output/names.h"

namespace sonde::output::trace {

// A format file whose `print fmt` says the same in the C that libtraceevent reads: enumerators,
// characters and sizes become numbers, and helpers that it lacks are spelled out.
std::string rewrite_format(std::string_view text, Names& names);

}  // namespace sonde::output::trace

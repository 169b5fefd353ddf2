#pragma once

#include <cstdint>
#include <vector>

#include "base/source.h"

namespace sonde::artifact {

// Action::own_arguments for a system() in a bundle of format 1, which has only the call's source line to go
// by. They are the arguments that are written there as a string literal, a parameter or a getopt(). There are
// none unless the line shows the whole call, with `count` arguments after the format.
std::vector<uint32_t> own_arguments_in_source(const Location& call, size_t count);

}  // namespace sonde::artifact

#pragma once

#include <cstdint>
#include <string>

#include "base/diagnostics.h"
#include "base/result.h"

namespace sonde::ast {

// A script in the standard layout, for --fmt. Only white space changes, so its meaning and its comments
// stay. Imports are not read.
Result<std::string> format(const Sources& sources, uint32_t file, Diagnostics& diagnostics);

}  // namespace sonde::ast

#pragma once

#include "cli/arguments.h"

namespace sonde::cli {

// --fmt, alone or with --check or --in-place. Gives the exit status.
Result<int> format_scripts(const Arguments& arguments);

}  // namespace sonde::cli

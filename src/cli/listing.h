#pragma once

#include <string>

#include "cli/arguments.h"

namespace sonde::cli {

// -l: the probes that match a pattern, or those of a script.
Result<std::string> list(const Arguments& arguments, host::Host& host);

// --info.
std::string describe_machine_and_build(host::Host& host);

}  // namespace sonde::cli

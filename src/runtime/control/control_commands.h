#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "runtime/control/controls.h"

namespace sonde::runtime::control {

// Carries out one line of the protocol, and gives what sondectl is to print.
Result<std::string> execute(std::string_view request, Controls& controls);

}  // namespace sonde::runtime::control

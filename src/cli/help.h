#pragma once

#include <string>

#include "base/result.h"

namespace sonde::cli {

// What `sonde --help TOPIC` prints: a builtin, a probe type, or the list of either.
Result<std::string> explain(const std::string& topic);

}  // namespace sonde::cli

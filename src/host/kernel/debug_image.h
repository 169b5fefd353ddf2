#pragma once

#include <span>
#include <string>

#include "base/result.h"

namespace sonde::host {

// The path of the vmlinux that has the running kernel's build id and DWARF: in `directories`, or where
// distributions install it.
Result<std::string> find_kernel_debug_file(std::span<const std::string> directories);

}  // namespace sonde::host

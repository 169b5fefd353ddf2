#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sonde::types {

// BTF has no macros. These are the ones for which scripts include a kernel header, such as TASK_RUNNING.
std::optional<std::string> stable_kernel_macro(std::string_view name);

}  // namespace sonde::types

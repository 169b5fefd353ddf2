#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::types {

// Whether a header is in one of the kernel's folders, as "linux/sched.h" is.
bool is_kernel_header(std::string_view name);

// Clang's arguments for the kernel's own headers, if they are installed and have one of `included`.
// Otherwise none, since they do not mix with the C library's.
std::vector<std::string> kernel_header_arguments(std::span<const std::string> included);

}  // namespace sonde::types

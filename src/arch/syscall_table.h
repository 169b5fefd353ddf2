#pragma once

#include <string_view>

namespace sonde::arch {

// The names of this architecture's system calls from number 0 on, with spaces between them and "-" for a gap.
// They are kept here because installed headers are often older than the running kernel.
extern const std::string_view kOwnSyscalls;

}  // namespace sonde::arch

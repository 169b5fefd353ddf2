#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::arch {

// By number, with "" for the gaps.
const std::vector<std::string>& syscall_names();

// Of the errors that they return, likewise: "ENOENT" at 2.
const std::vector<std::string>& error_names();

// The number of the syscall behind the events sys_enter_NAME and sys_exit_NAME, which are named after
// the kernel's function: "newfstat" for fstat.
std::optional<uint32_t> syscall_number_of_event(std::string_view name);
// NAME of those events for a syscall: "newfstat" for "fstat".
std::string_view syscall_event_name(std::string_view syscall);

}  // namespace sonde::arch

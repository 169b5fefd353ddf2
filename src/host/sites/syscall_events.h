#pragma once

#include <optional>
#include <string_view>

#include "artifact/probe.h"

namespace sonde::sites {

using artifact::kSyscallSubsystem;
inline constexpr std::string_view kEnterPrefix = "sys_enter_";
inline constexpr std::string_view kExitPrefix = "sys_exit_";

// How Mechanism::kSyscallTable reaches a tracepoint.
struct RawSyscall {
  artifact::Hook hook;
  uint32_t number;
};

// Nothing if the site is no syscall's event, or that of a syscall whose number is unknown.
std::optional<RawSyscall> raw_syscall_of(const artifact::Site& tracepoint);

// Whether it is the event of a syscall by which the kernel runs user probes, and which no program makes
// itself.
bool is_syscall_of_probes(const artifact::Site& tracepoint);

}  // namespace sonde::sites

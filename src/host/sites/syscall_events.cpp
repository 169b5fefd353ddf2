#include "host/sites/syscall_events.h"

#include "arch/syscalls.h"

namespace sonde::sites {

std::optional<RawSyscall> raw_syscall_of(const artifact::Site& tracepoint) {
  const std::string_view event = tracepoint.symbol;
  const bool is_exit = event.starts_with(kExitPrefix);
  const std::string_view prefix = is_exit ? kExitPrefix : kEnterPrefix;
  if (tracepoint.target != kSyscallSubsystem || !event.starts_with(prefix)) return std::nullopt;
  const std::optional<uint32_t> number = arch::syscall_number_of_event(event.substr(prefix.size()));
  if (!number) return std::nullopt;
  return RawSyscall{is_exit ? artifact::Hook::kSyscallExit : artifact::Hook::kSyscallEnter, *number};
}

bool is_syscall_of_probes(const artifact::Site& tracepoint) {
  return tracepoint.target == kSyscallSubsystem &&
         (tracepoint.symbol.ends_with("_uprobe") || tracepoint.symbol.ends_with("_uretprobe"));
}

}  // namespace sonde::sites

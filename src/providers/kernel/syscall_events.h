#pragma once

#include <vector>

#include "host/sites/syscall_events.h"
#include "providers/family.h"

namespace sonde::providers {

// A syscall event has the number, and from here a word for each argument or one for the result.
inline constexpr uint32_t kFirstSyscallWord = 16;

struct NeededMatch {
  Match* match = nullptr;
  const Needs* needs = nullptr;
};

// Each tracepoint takes the kernel tens of milliseconds to detach. So where a script has many syscall
// events, this moves them to the raw sys_enter and sys_exit hooks, which every syscall then pays for.
// It moves all or none, since blocks on one event must run in the script's order.
void choose_syscall_hooks(const std::vector<NeededMatch>& matches, const Environment& env);

// Where a raw hook finds what the event's record has at `place`.
Place raw_syscall_place(artifact::Hook hook, const Place& place);

}  // namespace sonde::providers

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What /proc says about running processes. One that has gone has nothing.
namespace sonde::host {

std::vector<pid_t> all_processes();
std::multimap<pid_t, pid_t> children_by_parent();
std::vector<pid_t> process_tree(pid_t root);  // the root and its descendants
std::vector<pid_t> threads_of(pid_t pid);
// The process itself, or if its main thread has exited, a thread that goes on. None if it is ending. Only
// through such a thread does the kernel show the process's memory and files.
std::optional<pid_t> live_thread_of(pid_t pid);
// "/proc/ID" of that thread.
std::string process_directory(pid_t pid);
struct CpuTicks {
  uint64_t own = 0;
  uint64_t of_reaped = 0;  // the descendants that have ended and been waited for
};
CpuTicks cpu_ticks_of(pid_t pid);

// The id that the process has in its own namespace.
pid_t innermost_pid(pid_t pid);

// The users that a process acts as, and the root of its user namespace, by their ids in our namespace.
std::vector<uid_t> users_of(pid_t pid);

}  // namespace sonde::host

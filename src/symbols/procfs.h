#pragma once

#include <sys/types.h>

#include <vector>

// What /proc says about running processes. One that has gone has nothing.
namespace sonde::symbols {

std::vector<pid_t> all_processes();
std::vector<pid_t> process_tree(pid_t root);
std::vector<pid_t> threads_of(pid_t pid);
// The id that the process has in its own namespace.
pid_t innermost_pid(pid_t pid);

}  // namespace sonde::symbols

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>

// Sets the first bits of abi::kFollowed. After that a program updates them at each fork, also while the
// trace is stopped.
namespace sonde::runtime {

// False if it was followed already.
bool follow_process(std::span<uint64_t> followed, pid_t pid);

// Adds `root` and its descendants. The program must be attached already.
void follow_tree(std::span<uint64_t> followed, pid_t root);

}  // namespace sonde::runtime

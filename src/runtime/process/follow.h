#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>

// Sets the first bits of abi::kFollowed. After that, programs update them as processes fork and exit.
namespace sonde::runtime {

void follow_process(std::span<uint64_t> followed, pid_t pid);

// Adds `root` and the descendants of all that are followed, and drops the processes that have gone.
void follow_tree(std::span<uint64_t> followed, pid_t root);

}  // namespace sonde::runtime

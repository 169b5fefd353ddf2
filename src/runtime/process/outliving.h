#pragma once

#include <span>

namespace sonde::runtime {

// For a child, after fork(), that tidies up after its parent and may outlive it. It takes that name, becomes
// deaf to signals, and lets go of its folder and of every descriptor but `kept`, which must be sorted. So
// nobody who waits for the parent's output, or unmounts its file system, waits for the child.
void prepare_to_outlive_parent(const char* name, std::span<const int> kept);

}  // namespace sonde::runtime

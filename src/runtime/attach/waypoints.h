#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "artifact/artifact.h"

namespace sonde::runtime {

// One attachment of a program to an instruction of a file.
struct Breakpoint {
  uint32_t site = 0;
  std::string_view path;
  uint64_t file_offset = 0;
  uint64_t semaphore_offset = 0;
  bool is_return = false;  // it is the kernel's return probe
  uint64_t cookie = 0;
};

// Those of a program in user space, in the order to attach them in. Each waypoint must be in its site's file.
std::vector<Breakpoint> breakpoints_of(const artifact::Program& program, const artifact::Artifact& artifact);

}  // namespace sonde::runtime

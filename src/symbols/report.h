#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace sonde::symbols {

// Executable memory, as the kernel describes it.
struct Region {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;  // in the file
  uint64_t device = 0;
  uint64_t inode = 0;  // 0 for anonymous memory and the vDSO
  std::string path;    // in the process's mount namespace
};

// Something that happened to a process.
struct Report {
  enum class Kind : uint8_t { kFork, kExec, kMap, kExit };

  Kind kind = Kind::kMap;
  uint64_t time = 0;  // CLOCK_MONOTONIC
  pid_t pid = 0;
  pid_t parent = 0;  // kFork
  Region region;     // kMap
};

}  // namespace sonde::symbols

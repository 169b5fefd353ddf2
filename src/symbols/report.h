#pragma once

#include <sys/types.h>

#include <cstdint>

#include "host/binary/process_maps.h"

namespace sonde::symbols {

// Something that happened to a process.
struct Report {
  enum class Kind : uint8_t { kFork, kExec, kMap, kExit };

  Kind kind = Kind::kMap;
  uint64_t time = 0;  // CLOCK_MONOTONIC
  pid_t pid = 0;
  pid_t parent = 0;     // kFork
  host::Region region;  // kMap
};

}  // namespace sonde::symbols

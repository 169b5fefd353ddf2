#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>

// The parts of the kernel's interface that are newer than Debian 12's headers and libbpf.
namespace sonde::runtime {

struct UprobeMulti {
  std::string path;
  std::span<const uint64_t> offsets;
  std::span<const uint64_t> semaphores;
  std::span<const uint64_t> cookies;
  bool is_return = false;
  pid_t pid = 0;  // 0 for all processes
};

// A descriptor, or -1 with errno.
int link_uprobe_multi(int program, const UprobeMulti& probes);

// How often the kprobes of a link did not fire. Zero before Linux 6.7, which does not say.
uint64_t missed_kprobes(int link);

}  // namespace sonde::runtime

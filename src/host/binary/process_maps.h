#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::host {

// Executable memory of a process, as the kernel describes it.
struct Region {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;  // in the file
  uint64_t device = 0;
  uint64_t inode = 0;  // 0 for anonymous memory and the vDSO
  std::string path;    // in the process's mount namespace, with the kernel's mark if the file is deleted

  [[nodiscard]] bool is_deleted() const;
  [[nodiscard]] std::string_view unmarked_path() const;
  // A path in /proc that leads to the file while `pid` maps it, even if it is deleted.
  [[nodiscard]] std::string link_in(pid_t pid) const;
};

// From /proc/PID/maps. A process that has gone has none.
std::vector<Region> executable_regions(pid_t pid);
std::vector<Region> parse_executable_regions(std::string_view maps);

// What to put before a process's absolute paths to open them. Empty if it sees the files that we see, or
// if `pid` is 0.
std::string root_of(pid_t pid);

}  // namespace sonde::host

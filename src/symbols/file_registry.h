#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "symbols/mapped_file.h"
#include "symbols/report.h"

namespace sonde::symbols {

// One MappedFile for each file, however many processes map it.
class FileRegistry {
 public:
  // Null for anonymous memory. `viewers` are the process that mapped the region, then others that
  // probably see the same file system, in case it has exited.
  std::shared_ptr<MappedFile> find(const Region& region, std::span<const pid_t> viewers);

  // Only these two free anything, so names stay valid between them.
  void drop_unused();
  void forget_contents();

 private:
  void limit_handles();

  std::map<std::pair<uint64_t, uint64_t>, std::shared_ptr<MappedFile>> by_inode_;
  std::vector<std::shared_ptr<MappedFile>> all_;  // oldest first
  std::shared_ptr<MappedFile> vdso_;
};

}  // namespace sonde::symbols

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "host/binary/process_maps.h"
#include "symbols/mapped_file.h"

namespace sonde::symbols {

// One MappedFile for each file, however many processes map it.
class FileRegistry {
 public:
  // Null for anonymous memory. `viewers` are the process that mapped the region, then others that
  // probably see the same file system, in case it has exited.
  std::shared_ptr<MappedFile> find(const host::Region& region, std::span<const pid_t> viewers);
  std::shared_ptr<MappedFile> vdso();

  // Nothing else frees a file or its symbols, so names stay valid until one of these is called.
  void drop_unused();
  void forget_contents();

 private:
  void limit_handles();

  // By device, inode, and what else it takes to tell files apart there.
  std::map<std::tuple<uint64_t, uint64_t, std::string>, std::shared_ptr<MappedFile>> by_inode_;
  std::vector<std::shared_ptr<MappedFile>> all_;  // oldest first
  std::shared_ptr<MappedFile> vdso_;
};

}  // namespace sonde::symbols

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include <memory>
#include "artifact/unwind_abi.h"
#include "base/mapping.h"
#include "runtime/load/object.h"
#include "symbols/mapped_file.h"

namespace sonde::runtime {

// The tables in the kernel by which programs unwind: see unwind_abi.h. When there is no room for one, the
// oldest make way, and come back when a stack needs them.
class UnwindTables {
 public:
  // Null if no program unwinds.
  static Result<std::shared_ptr<UnwindTables>> open(const Object& object,
                                                    std::vector<std::string> debuginfo_directories);

  // It does nothing for a file that is in. `viewer` is a process that maps it, or 0.
  void load(symbols::MappedFile& file, pid_t viewer);
  // Makes programs forget the rules that they have cached by address.
  void forget_addresses() { shared(cache().epoch).fetch_add(1); }
  // Makes programs send each of Python's code objects again, when they next meet it.
  void forget_sent_code();

  // The versions of CPython that have been met and that sonde cannot read.
  [[nodiscard]] const std::set<std::string>& unknown_pythons() const { return unknown_pythons_; }

 private:
  struct Loaded {
    uint64_t key;
    uint32_t nodes;
  };

  [[nodiscard]] abi::UnwindCache& cache() const { return *cache_.at<abi::UnwindCache>(); }
  void drop_oldest();

  Object::Map map_;
  Mapping cache_;
  std::vector<std::string> debuginfo_directories_;
  std::deque<Loaded> loaded_;  // oldest first
  std::unordered_set<uint64_t> keys_;
  size_t nodes_ = 0;
  std::set<std::string> unknown_pythons_;
};

}  // namespace sonde::runtime

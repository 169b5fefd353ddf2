#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/result.h"
#include "runtime/process/patience.h"

namespace sonde::runtime {

struct FileStart {
  std::string bytes;
  bool was_cut_short = false;  // the wait for more got too long
};

// Reads up to `limit` bytes for cat(), from a file that may be a FIFO or a device with nothing to say.
// `before_waiting` is called whenever it may have to wait.
Result<FileStart> read_for_cat(const std::string& path, size_t limit, Patience::Wait& wait,
                               const std::function<void()>& before_waiting);

}  // namespace sonde::runtime

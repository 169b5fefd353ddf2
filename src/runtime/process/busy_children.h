#pragma once

#include <cstdint>

#include "runtime/run_context.h"

namespace sonde::runtime {

// Warns once if -p names a process whose descendants do the work, as the main process of many a server does.
class BusyChildren {
 public:
  // Judges by what they have done so far.
  explicit BusyChildren(const RunContext& context);
  // Judges by what they have done since.
  void check_again();

 private:
  struct Work {
    uint64_t own = 0;
    uint64_t of_descendants = 0;
    bool has_descendants = false;
  };

  [[nodiscard]] Work measure() const;
  void warn();

  const RunContext& context_;
  bool is_open_;  // the question matters, and has not been answered yet
  Work before_;
};

}  // namespace sonde::runtime

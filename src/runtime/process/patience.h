#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "base/clock.h"

namespace sonde::runtime {

// How long a run goes on waiting for commands and files once it should end. All waits share one allowance, so
// a queue of them cannot add up, and only waiting uses it up, so a slow reader of the output does not.
//
// Each wait is a Wait object. Until its `is_hurried` says so, it costs nothing and has no limit.
class Patience {
 public:
  class Wait {
   public:
    Wait(Patience& patience, std::function<bool()> is_hurried)
        : patience_(patience), is_hurried_(std::move(is_hurried)) {}
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { is_too_long(); }

    bool is_too_long();
    // False if the wait gets too long first. A descriptor at its end of file counts as readable.
    bool until_readable(int fd);

   private:
    Patience& patience_;
    std::function<bool()> is_hurried_;
    uint64_t counted_until_ = now();
  };

 private:
  uint64_t left_ = kSecond;
};

}  // namespace sonde::runtime

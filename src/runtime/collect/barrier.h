#pragma once

#include <span>

#include "artifact/abi.h"
#include "base/fd.h"
#include "base/result.h"

namespace sonde::runtime {

// Waits until every program that was running at the time of the call has finished.
class Barrier {
 public:
  Barrier(abi::State& state, std::span<abi::Sleepers> sleepers) : state_(state), sleepers_(sleepers) {}

  // While no attached program can be running, wait() costs nothing.
  void set_needed(bool needed) { needed_ = needed; }

  Result<> wait();

 private:
  Result<> wait_for_grace_period();
  void wait_for_sleepers();

  abi::State& state_;
  std::span<abi::Sleepers> sleepers_;
  bool needed_ = false;
  Fd inner_;
  Fd outer_;
};

}  // namespace sonde::runtime

#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>

#include "base/fd.h"

namespace sonde::runtime {

// How the caller reaches a run that is under way. The runtime handles no signal itself.
class Interrupts {
 public:
  // `wakeup` is an eventfd that does not block.
  explicit Interrupts(Fd wakeup) : wakeup_(std::move(wakeup)) {}

  // For the caller. Both are safe in a signal handler.
  // Stops the probes at once, even while the run is blocked in a write, and asks the run to end.
  void request_end();
  // Wakes the run, which then runs the self:signal probes of this signal, if it has any.
  void post_signal(int number);

  // For the runtime.
  [[nodiscard]] bool is_end_requested() const { return is_end_requested_; }
  // How often the signal has been posted since the last call.
  uint32_t take_signal(int number) { return counts_[static_cast<size_t>(number)].exchange(0); }
  // Makes the probes do nothing from now on. It is safe on any thread.
  void stop_probes() const;
  // Wakes its readers at every interrupt, and stays readable.
  [[nodiscard]] int descriptor() const { return wakeup_.get(); }
  // Names the abi::State::running that stop_probes() zeroes. Null for none.
  void set_running_flag(uint64_t* running) { running_ = running; }

 private:
  void wake() const;

  Fd wakeup_;
  std::atomic<bool> is_end_requested_ = false;
  std::atomic<uint64_t*> running_ = nullptr;
  std::array<std::atomic<uint32_t>, NSIG> counts_{};
};

}  // namespace sonde::runtime

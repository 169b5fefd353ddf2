#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/fd.h"
#include "base/result.h"

namespace sonde::runtime {

// The signals of a run; there is one at a time. They have handlers, not a signalfd, so that they stop the
// probes even while a write is blocked, and so that no child inherits a mask.
class Signals {
 public:
  // `probed` are those of self:signal probes, which do not end the run.
  static Result<std::unique_ptr<Signals>> install(std::span<const int> probed);
  explicit Signals(Fd wakeup) : wakeup_(std::move(wakeup)) {}
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  // Gets an edge with every signal.
  [[nodiscard]] int descriptor() const { return wakeup_.get(); }

  // A signal that ends the run zeroes this word at once. Null for none.
  static void zero_on_ending(uint64_t* word);
  // SIGINT, SIGTERM or SIGHUP has come. Another, a second or more later, kills the process.
  static bool ending();
  // How often a probed signal has come since the last call.
  static uint32_t take(int number);

 private:
  Fd wakeup_;
};

// Ends this process as the signal's default action does.
void die_by_signal(int number);

}  // namespace sonde::runtime

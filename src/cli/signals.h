#pragma once

#include <memory>
#include <span>

#include "base/result.h"
#include "runtime/interrupts.h"

namespace sonde::cli {

// Turns this process's signals into the interrupts of a run, for as long as it exists. SIGINT, SIGTERM and
// SIGHUP end the run; one of the first two, a second or more later, kills the process.
//
// It uses handlers and not a signalfd, so that the probes stop even while a write is blocked, and so that
// no child inherits a signal mask.
class Signals {
 public:
  // `probed` are the signals of self:signal probes, which do not end the run.
  static Result<std::unique_ptr<Signals>> install(std::span<const int> probed);
  explicit Signals(Fd wakeup);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  runtime::Interrupts& interrupts() { return interrupts_; }

 private:
  runtime::Interrupts interrupts_;
};

// Asks the run to end, if there is one, and stops its probes at once. It is safe in a signal handler.
void end_current_run();

// Ends this process as the signal's default action does.
void die_by_signal(int number);

}  // namespace sonde::cli

#pragma once

#include <sched.h>

namespace sonde::runtime {

// Hold one across each system call on a BPF map while probes are live. During such a call the kernel skips
// the tracepoints and kprobes of that CPU, and goes on skipping them for whichever task preempts the caller.
// At real-time priority no ordinary task does. It takes CAP_SYS_NICE or an RLIMIT_RTPRIO.
class Unpreempted {
 public:
  Unpreempted() : policy_(sched_getscheduler(0)) {
    const sched_param lowest{.sched_priority = 1};
    const int policy = policy_ & ~SCHED_RESET_ON_FORK;
    const bool is_ordinary = policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
    is_raised_ = is_ordinary && sched_setscheduler(0, SCHED_FIFO, &lowest) == 0;
  }
  Unpreempted(const Unpreempted&) = delete;
  Unpreempted& operator=(const Unpreempted&) = delete;
  ~Unpreempted() {
    const sched_param none{};
    if (is_raised_) sched_setscheduler(0, policy_, &none);
  }

 private:
  int policy_;
  bool is_raised_ = false;
};

}  // namespace sonde::runtime

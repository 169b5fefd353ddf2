#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::runtime {

// Hold one across each system call on a BPF map while probes are live. During such a call the kernel skips
// the tracepoints and kprobes of that CPU, and goes on skipping them for whichever task preempts the caller.
// At real-time priority no ordinary task does. It takes CAP_SYS_NICE or an RLIMIT_RTPRIO.
class Unpreempted {
 public:
  Unpreempted();
  Unpreempted(const Unpreempted&) = delete;
  Unpreempted& operator=(const Unpreempted&) = delete;
  ~Unpreempted();

  // How often a holder in this process was refused that priority, and then preempted.
  static uint64_t failures();

 private:
  int policy_;
  bool is_raised_ = false;
  std::optional<uint64_t> preemptions_;  // so far, if the priority was refused
};

struct KernelBuild {
  std::string_view release;       // as uname gives it
  std::string_view version;       // likewise
  std::string_view chosen_model;  // sched/preempt in debugfs
  std::string_view command_line;
  std::string_view config;
};

// Whether the kernel preempts system calls, and does not count the probes that it skips meanwhile.
bool preemption_hides_events(const KernelBuild& kernel);
bool preemption_hides_events();

}  // namespace sonde::runtime

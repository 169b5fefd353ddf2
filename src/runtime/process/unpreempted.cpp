#include "runtime/process/unpreempted.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <atomic>
#include <cstring>
#include <string>

#include "base/file.h"

namespace sonde::runtime {
namespace {

std::atomic<uint64_t>& failure_count() {
  static std::atomic<uint64_t> count = 0;
  return count;
}

uint64_t preemptions_of_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return static_cast<uint64_t>(usage.ru_nivcsw);
}

}  // namespace

Unpreempted::Unpreempted() : policy_(sched_getscheduler(0)) {
  const sched_param lowest{.sched_priority = 1};
  const int policy = policy_ & ~SCHED_RESET_ON_FORK;
  const bool is_ordinary = policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
  if (!is_ordinary) return;
  is_raised_ = sched_setscheduler(0, SCHED_FIFO, &lowest) == 0;
  if (!is_raised_) preemptions_ = preemptions_of_thread();
}

Unpreempted::~Unpreempted() {
  const int code = errno;
  if (preemptions_) failure_count() += preemptions_of_thread() - *preemptions_;
  const sched_param none{};
  if (is_raised_) sched_setscheduler(0, policy_, &none);
  errno = code;
}

uint64_t Unpreempted::failures() { return failure_count(); }

bool preemption_hides_events(const KernelBuild& kernel) {
  if (strverscmp(std::string(kernel.release).c_str(), "6.7") >= 0) return false;
  if (!kernel.version.contains("PREEMPT_DYNAMIC")) return kernel.version.contains("PREEMPT");
  if (!kernel.chosen_model.empty()) return kernel.chosen_model.contains("(full)");
  if (kernel.command_line.contains("preempt=")) return kernel.command_line.contains("preempt=full");
  // Without the kernel's configuration, assume that it preempts: a needless warning beats a silent loss.
  return kernel.config.empty() || kernel.config.contains("\nCONFIG_PREEMPT=y");
}

bool preemption_hides_events() {
  utsname names{};
  uname(&names);
  const std::string release = &names.release[0];
  return preemption_hides_events({.release = release,
                                  .version = &names.version[0],
                                  .chosen_model = read_file("/sys/kernel/debug/sched/preempt").value_or(""),
                                  .command_line = read_file("/proc/cmdline").value_or(""),
                                  .config = read_file("/boot/config-" + release).value_or("")});
}

}  // namespace sonde::runtime

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "host/kernel/cpus.h"
#include "output/sinks/sink.h"
#include "runtime/attach/attacher.h"
#include "runtime/attach/counters.h"
#include "runtime/attach/links.h"
#include "runtime/attach/skips.h"
#include "runtime/attach/timekeeper.h"
#include "runtime/console.h"
#include "runtime/interrupts.h"

namespace sonde::runtime {

class UserProbes;

// The attachments of all of a script's programs. They can be made and dropped any number of times.
class Probes {
 public:
  Probes(const artifact::Artifact& artifact, const Options& options, const Object& object,
         Confinement confinement, host::Host& host, Console& console, bool may_leave_process);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  ~Probes();

  // After an error nothing is attached. The error has been printed.
  Result<> attach(const Interrupts& interrupts);
  // Starts the timers, sampling and watchpoints, and the counting of missed runs.
  void enable();
  // Returns at once; the links close in the background. That of --follow stays, so that no fork is missed.
  void detach();
  // The same when they will not be attached again, so that not even the program's exit need wait.
  void detach_for_good();
  void wait_until_detached() { closer_.wait(); }
  // Prints what has become of replaced binaries, and of the main thread of -p or -c, since the last call.
  void report_replacements();
  // The same for the last time. Call it when the trace ends.
  void stop_following();

  // Gives a CPU that has come its events, and takes the timers off one that has gone.
  void follow_cpu(const host::CpuChange& change);

  void unwatch(uint64_t address);
  Timekeeper& timekeeper() { return timekeeper_; }

  // As in "Attached N probes".
  [[nodiscard]] uint64_t count() const { return count_; }
  [[nodiscard]] bool is_any_attached() const { return !links_.empty() || has_user_probes_; }
  // All but those in user space.
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  // The runs that the kernel skipped while the probes were enabled.
  [[nodiscard]] std::vector<output::Loss> losses() const { return skips_.losses(links_); }

 private:
  using Failures = std::map<uint32_t, std::vector<Attacher::Failure>>;  // by program

  Result<> attach_all(const Interrupts& interrupts);
  void join_failures_of_entries(Failures& failures) const;
  void list_sites(const Failures& failures) const;
  void stop_counting();
  void close_links();
  void hand_over_slow_links();
  Result<> report(uint32_t index, const Failures& all);

  const artifact::Artifact& artifact_;
  const Options& options_;
  const Object& object_;
  Confinement confinement_;
  host::Host& host_;
  Console& console_;
  bool may_leave_process_;
  ReturnEvents return_events_;  // must outlive the closing of the links
  LinkCloser closer_;
  std::vector<Link> links_;
  std::unique_ptr<UserProbes> user_probes_;  // null if the script has none
  bool has_user_probes_ = false;             // that are attached
  bool is_enabled_ = false;
  Counters counters_;
  std::set<uint64_t> unwatched_;
  uint64_t count_ = 0;
  Timekeeper timekeeper_;
  Skips skips_;
};

}  // namespace sonde::runtime

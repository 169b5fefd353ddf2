#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "output/sinks/sink.h"
#include "runtime/attach/attacher.h"
#include "runtime/attach/links.h"
#include "runtime/attach/skips.h"
#include "runtime/attach/timekeeper.h"
#include "runtime/console.h"
#include "runtime/interrupts.h"

namespace sonde::runtime {

// The attachments of all of a script's programs. They can be made and dropped any number of times.
class Probes {
 public:
  Probes(const artifact::Artifact& artifact, const Options& options, const Object& object,
         Confinement confinement, host::Host& host, Console& console);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  ~Probes() { closer_.close(std::move(links_)); }

  // After an error nothing is attached. The error has been printed.
  Result<> attach(const Interrupts& interrupts);
  // Starts the timers, sampling and watchpoints, and the counting of missed runs.
  void enable();
  // Returns at once; the links close in the background.
  void detach();
  void wait_until_detached() { closer_.wait(); }
  void unwatch(uint64_t address);
  Timekeeper& timekeeper() { return timekeeper_; }

  // As in "Attached N probes".
  [[nodiscard]] uint64_t count() const { return count_; }
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  // The runs that the kernel skipped while the probes were enabled.
  [[nodiscard]] std::vector<output::Loss> losses() const { return skips_.losses(links_); }

 private:
  Result<> attach_all(const Interrupts& interrupts);
  void list_sites(const std::map<uint32_t, std::vector<Attacher::Failure>>& failures) const;
  Result<> open_counters();
  Result<> report(const artifact::Program& program, const std::vector<Attacher::Failure>& failures);

  const artifact::Artifact& artifact_;
  const Options& options_;
  const Object& object_;
  Confinement confinement_;
  host::Host& host_;
  Console& console_;
  LinkCloser closer_;
  std::vector<Link> links_;
  std::vector<Fd> counters_;
  std::set<uint64_t> unwatched_;
  uint64_t count_ = 0;
  Timekeeper timekeeper_;
  Skips skips_;
};

}  // namespace sonde::runtime

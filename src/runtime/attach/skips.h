#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "output/sinks/sink.h"
#include "runtime/attach/links.h"
#include "runtime/attach/return_events.h"
#include "runtime/load/object.h"

namespace sonde::runtime {

// Finds out what can be known of the runs that the kernel skips between each start() and stop().
class Skips {
 public:
  Skips(const artifact::Artifact& artifact, const Object& object, const ReturnEvents& return_events)
      : artifact_(artifact),
        object_(object),
        return_events_(return_events),
        earlier_(artifact.programs.size()) {}

  void start(std::span<const Link> links);
  void watch_throttling(const Link& link);  // for one that is added after the start
  void stop(std::span<const Link> links);
  [[nodiscard]] std::vector<output::Loss> losses(std::span<const Link> links) const;

 private:
  struct Counts {
    uint64_t misses = 0;
    uint64_t missed_returns = 0;
    uint64_t throttlings = 0;
  };
  struct ThrottleLog {
    Mapping pages;
    uint32_t program;
    uint32_t site;
  };

  [[nodiscard]] std::vector<Counts> kernel_misses(std::span<const Link> links) const;
  [[nodiscard]] std::vector<Counts> counts(std::span<const Link> links) const;
  [[nodiscard]] uint64_t preemptions() const;

  const artifact::Artifact& artifact_;
  const Object& object_;
  const ReturnEvents& return_events_;
  std::vector<Counts> earlier_;          // by program, up to the last stop()
  std::vector<Counts> misses_at_start_;  // empty unless started
  std::vector<ThrottleLog> throttle_logs_;
  bool fears_preemption_ = false;
  uint64_t earlier_preemptions_ = 0;
  uint64_t preemptions_at_start_ = 0;
};

}  // namespace sonde::runtime

#pragma once

#include <cstdint>
#include <vector>

#include "runtime/attach/links.h"
#include "runtime/load/object.h"

namespace sonde::runtime {

// The kernel drops a timer's tick that interrupts a kprobe or a tracepoint, and says nothing. On a busy
// machine `interval:10s { exit(); }` would then take twenty seconds. This notices, and fires a spare timer.
class Timekeeper {
 public:
  Timekeeper(const artifact::Artifact& artifact, const Object& object, host::Host& host)
      : artifact_(artifact), object_(object), host_(host) {}

  // Call just before the link's timer is enabled.
  void start(const Link& link);
  void stop() { timers_.clear(); }
  // Runs the probes whose tick is overdue. Returns the time to call it again.
  uint64_t make_up();

 private:
  struct Timer {
    uint32_t program;
    uint32_t site;
    abi::Ticks* ticks;
  };

  void fire_spare(const Timer& timer);

  const artifact::Artifact& artifact_;
  const Object& object_;
  host::Host& host_;
  std::vector<Timer> timers_;
};

}  // namespace sonde::runtime

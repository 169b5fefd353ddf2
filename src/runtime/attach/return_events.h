#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "artifact/probe.h"
#include "base/fd.h"
#include "host/kernel/tracefs.h"

namespace sonde::runtime {

// A kretprobe needs a slot for each call that is open, and a sleeping thread keeps its slot. One that perf
// makes has two for each CPU. One that is defined in tracefs can have thousands, and counts its misses on
// every kernel.
//
// Such a definition outlives its process. So a helper process removes them if this one is killed, and any
// later run removes those whose owner no longer holds its lock on kprobe_events.
class ReturnEvents {
 public:
  static constexpr uint32_t kMostSlots = 4096;  // that the kernel allows

  ReturnEvents() = default;
  ReturnEvents(const ReturnEvents&) = delete;
  ReturnEvents& operator=(const ReturnEvents&) = delete;
  ~ReturnEvents();

  // A perf event on the returns of the site. Invalid if tracefs cannot be written, or refuses the site.
  Fd open(uint32_t program, const artifact::Site& site, uint32_t slots, int cpu);
  // Their perf events must have been closed.
  void remove_all();
  [[nodiscard]] bool is_in_use() const { return !programs_.empty(); }

  // By program, since the last remove_all().
  [[nodiscard]] std::map<uint32_t, uint64_t> misses() const;

 private:
  bool prepare();
  void remove_abandoned() const;
  void start_cleaner();

  bool is_prepared_ = false;
  std::optional<host::Tracefs> tracefs_;
  Fd definitions_;  // kprobe_events
  std::string group_;
  std::map<std::string, uint32_t, std::less<>> programs_;  // by the name of the event
  pid_t cleaner_ = 0;
  Fd lifeline_;  // the cleaner waits for this pipe to close
};

}  // namespace sonde::runtime

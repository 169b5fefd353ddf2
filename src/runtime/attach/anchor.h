#pragma once

#include <sys/types.h>

#include <optional>

#include "base/fd.h"
#include "base/mapping.h"

namespace sonde::runtime {

// The kernel confines a uprobe to a process through one of its threads, at first the main one. Once that has
// exited, a perf event sees nothing more, and a multi link nothing in the files that are mapped later. This
// notices when it happens.
class Anchor {
 public:
  // `is_urgent`: the exit is to be seen at once. That takes a perf event on the thread, which is slow to open
  // unless the probes have such events anyway.
  void hold(pid_t process, pid_t thread, bool is_urgent);
  void let_go() { *this = {}; }

  // Hangs up when the thread exits. -1 if there is only polling.
  [[nodiscard]] int descriptor() const { return exit_event_.get(); }
  // If the thread has exited and the process goes on, another of its threads.
  std::optional<pid_t> successor();

 private:
  pid_t process_ = 0;
  pid_t thread_ = 0;
  bool has_exited_ = false;
  Fd exit_event_;
  Mapping pages_;  // without which the event is always hung up
};

}  // namespace sonde::runtime

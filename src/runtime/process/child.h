#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/mapping.h"
#include "base/result.h"

namespace sonde::runtime {

// A descriptor that becomes readable when the process ends.
Result<Fd> watch_process(pid_t pid);

// The command of -c. It exists from the start, so that programs can know its pid, but its first system
// call that probes can see is execve. It never outlives this process.
class Child {
 public:
  static Result<std::unique_ptr<Child>> fork_held(const std::string& command);
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { terminate(); }

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return process_.get(); }

  // Two steps, with the probes going live between them, so that they do not see the signal that wakes it.
  void wake();
  void release();

  // Waits for the child to end, and gives its wait status. The error is that of its exec. The process stays a
  // zombie until terminate(), so /proc still tells whose it was.
  Result<int> wait();
  // The wait status of a child that a signal has ended, unless terminate() sent that.
  [[nodiscard]] std::optional<int> death_by_signal() const;
  // SIGTERM, and SIGKILL if that has not ended it after a while.
  void terminate();

 private:
  struct Gate {
    int open;
    int exec_error;
  };

  std::string path_;
  pid_t pid_ = 0;
  Fd process_;
  Mapping gate_;
  bool awake_ = false;
  bool released_ = false;
  std::optional<int> wait_status_;
};

}  // namespace sonde::runtime

#include "runtime/process/child.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/clock.h"
#include "runtime/process/command.h"

namespace sonde::runtime {
namespace {

constexpr int kGraceMilliseconds = 2000;
// The gate opens within microseconds of the wake-up, unless begin runs a command or its output blocks.
constexpr uint64_t kMostSpins = uint64_t{1} << 28;

// The wait status, without reaping the process.
std::optional<int> peek_at_ending(pid_t pid, int flags) {
  siginfo_t ending{};
  while (waitid(P_PID, pid, &ending, WEXITED | WNOWAIT | flags) < 0 && errno == EINTR) {
  }
  if (ending.si_pid == 0) return std::nullopt;
  return ending.si_code == CLD_EXITED ? W_EXITCODE(ending.si_status, 0) : W_EXITCODE(0, ending.si_status);
}

}  // namespace

Result<Fd> watch_process(pid_t pid) {
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (process) return process;
  if (errno == ESRCH) return failure("there is no process {}", pid);
  if (errno == EINVAL || errno == ENOENT)
    return failure("{} is a thread; -p takes the id of its process", pid);
  return system_failure(errno, "cannot watch process {}", pid);
}

Result<std::unique_ptr<Child>> Child::fork_held(const std::string& command) {
  std::vector<std::string> words = TRY(split_command(command));
  const std::vector<char*> arguments = argument_vector(words);
  auto child = std::make_unique<Child>();
  child->path_ = TRY(find_program(words.front()));
  child->gate_ = TRY(Mapping::of(-1, sizeof(Gate)));
  Gate& gate = *child->gate_.at<Gate>();

  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return system_failure(errno, "cannot start '{}'", child->path_);
  if (pid == 0) {
    if (!die_with(parent)) _exit(kExecFailed);
    // It waits by stopping and then spinning. If it blocked in a system call instead, probes would see that
    // call return without having seen it begin.
    kill(getpid(), SIGSTOP);
    for (uint64_t spins = 0; shared(gate.open).load() == 0; ++spins) {
      if (spins > kMostSpins) sleep_for(kMillisecond);
    }
    execvp(child->path_.c_str(), arguments.data());
    gate.exec_error = errno;
    _exit(kExecFailed);
  }

  child->pid_ = pid;
  if (const int status = wait_for_child(pid, WUNTRACED); !WIFSTOPPED(status)) {
    child->wait_status_ = status;
    return failure("the process for '{}' {} before it could run", child->path_, describe_ending(status));
  }
  child->process_ = TRY(watch_process(pid));
  return child;
}

void Child::wake() {
  if (!std::exchange(awake_, true)) kill(pid_, SIGCONT);
}

void Child::release() {
  wake();
  released_ = true;
  shared(gate_.at<Gate>()->open).store(1);
}

Result<int> Child::wait() {
  const int status = wait_status_ ? *wait_status_ : peek_at_ending(pid_, 0).value_or(0);
  if (const int code = gate_.at<Gate>()->exec_error; code != 0) {
    auto error = system_failure(code, "cannot run '{}'", path_);
    if (code == ENOENT) error.error().help = "its interpreter is missing: see its #! line";
    return error;
  }
  return status;
}

std::optional<int> Child::death_by_signal() const {
  const std::optional<int> status = wait_status_ ? std::nullopt : peek_at_ending(pid_, WNOHANG);
  return status && WIFSIGNALED(*status) ? status : std::nullopt;
}

void Child::terminate() {
  if (pid_ == 0 || wait_status_) return;
  if (released_) {
    kill(pid_, SIGTERM);
    kill(pid_, SIGCONT);
    pollfd ended{.fd = process_.get(), .events = POLLIN};
    while (poll(&ended, 1, kGraceMilliseconds) < 0 && errno == EINTR) {
    }
  }
  kill(pid_, SIGKILL);
  wait_status_ = wait_for_child(pid_);
}

}  // namespace sonde::runtime

#include "harness/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <ostream>
#include <thread>

#include "base/fd.h"
#include "base/file.h"
#include "harness/machine.h"

namespace sonde::test {
namespace {

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) std::abort();
    reader.reset(ends[0]);
    writer.reset(ends[1]);
    fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  }
  Fd reader;
  Fd writer;
};

Fd file_holding(std::string_view bytes) {
  Fd file(memfd_create("input", MFD_CLOEXEC));
  if (!write_all(file.get(), bytes)) std::abort();
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

[[noreturn]] void become(Words command, Launch launch, const std::array<int, 3>& streams) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int fd = 0; fd < 3; ++fd) dup2(streams[fd], fd);
  close_range(3, ~0U, 0);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM}) std::signal(signal, SIG_DFL);
  for (std::string& setting : launch.env) putenv(setting.data());
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  if (launch.directory.empty() || chdir(launch.directory.c_str()) == 0) execvp(argv[0], argv.data());
  perror(argv[0]);
  _exit(127);
}

// Appends what the pipe holds, and closes it at its end.
void drain(Fd& pipe, std::string& text) {
  std::array<char, 65536> buffer;
  const ssize_t size = pipe ? read(pipe.get(), buffer.data(), buffer.size()) : -1;
  if (size > 0) text.append(buffer.data(), size);
  if (size == 0) pipe.reset();
}

}  // namespace

class Process::State {
 public:
  State(const Words& command, const Launch& launch) : timeout_(launch.timeout_s * (in_guest() ? 5 : 1)) {
    const Fd input = file_holding(launch.input);
    pid_ = fork();
    if (pid_ < 0) std::abort();
    if (pid_ == 0) become(command, launch, {input.get(), out_.writer.get(), err_.writer.get()});
    out_.writer.reset();
    err_.writer.reset();
    collector_ = std::thread([this] { collect(); });
  }

  ~State() {
    kill_group();
    collector_.join();
    waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

  Outcome so_far() {
    const std::lock_guard lock(mutex_);
    return outcome_;
  }

  bool wait_for(std::string_view text) {
    const auto seen = [&] { return outcome_.out.contains(text) || outcome_.err.contains(text); };
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, timeout_, [&] { return ended_ || seen(); });
    return seen();
  }

  Outcome finish() {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, timeout_, [&] { return ended_; })) {
      outcome_.timed_out = true;
      kill_group();
      changed_.wait(lock, [&] { return ended_; });
    }
    return outcome_;
  }

 private:
  void kill_group() const {
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);  // it may not have made its group yet
  }

  // Ends with the program, not with the pipes, which its children may hold open.
  void collect() {
    const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    for (bool ended = false; !ended;) {
      std::array<pollfd, 3> watched{
          {{process.get(), POLLIN}, {out_.reader.get(), POLLIN}, {err_.reader.get(), POLLIN}}};
      poll(watched.data(), watched.size(), -1);
      const std::lock_guard lock(mutex_);
      const size_t before = outcome_.out.size() + outcome_.err.size();
      const bool had_ended = watched[0].revents != 0;
      drain(out_.reader, outcome_.out);
      drain(err_.reader, outcome_.err);
      ended = had_ended && before == outcome_.out.size() + outcome_.err.size();
      if (ended) record_end();
      changed_.notify_all();
    }
  }

  // Leaves the zombie, so that the process id stays ours to signal.
  void record_end() {
    siginfo_t info{};
    waitid(P_PID, pid_, &info, WEXITED | WNOWAIT);
    outcome_.status = info.si_code == CLD_EXITED ? info.si_status : -info.si_status;
    ended_ = true;
  }

  std::chrono::seconds timeout_;
  Pipe out_;
  Pipe err_;
  pid_t pid_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  Outcome outcome_;
  bool ended_ = false;
  std::thread collector_;
};

Process::Process(const Words& command, const Launch& launch)
    : state_(std::make_unique<State>(command, launch)) {}
Process::Process(Process&&) noexcept = default;
Process& Process::operator=(Process&&) noexcept = default;
Process::~Process() = default;

pid_t Process::pid() const { return state_->pid(); }
Outcome Process::so_far() const { return state_->so_far(); }
bool Process::wait_for(std::string_view text) const { return state_->wait_for(text); }
bool Process::wait_until_attached() const { return wait_for("ttached"); }  // text and JSON alike
void Process::send(int signal) const { kill(pid(), signal); }
Outcome Process::finish() { return state_->finish(); }

Outcome Process::stop(int signal) {
  send(signal);
  return finish();
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  constexpr size_t kShown = 4000;
  return stream << "\nstatus " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
                << "\n--- stdout\n"
                << outcome.out.substr(0, kShown) << "--- stderr\n"
                << outcome.err.substr(0, kShown);
}

}  // namespace sonde::test

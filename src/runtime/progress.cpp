#include "runtime/progress.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <thread>

#include "base/fd.h"
#include "base/file.h"
#include "base/helper_thread.h"

namespace sonde::runtime {
namespace {

// The work waits for the painter at its end, so the painter must not wait for a terminal that is stopped.
void write_if_ready(std::string_view text) {
  pollfd terminal{.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&terminal, 1, 0) > 0) std::ignore = write_all(STDERR_FILENO, text);
}

}  // namespace

// A thread of its own, because one step, such as a system call, can take most of the time.
struct Progress::Painter {
  Fd finished{eventfd(0, EFD_CLOEXEC)};
  std::jthread thread;

  void paint(const std::string& activity, const std::atomic<size_t>& done, size_t total) const {
    constexpr int kFirstMilliseconds = 1000;
    constexpr int kNextMilliseconds = 200;
    bool painted = false;
    pollfd end{.fd = finished.get(), .events = POLLIN};
    while (poll(&end, 1, painted ? kNextMilliseconds : kFirstMilliseconds) <= 0) {
      const std::string of_total = total != 0 ? fmt::format(" of {}", total) : "";
      write_if_ready(fmt::format("\r{}: {}{}\033[K\r", activity, done.load(), of_total));
      painted = true;
    }
    if (painted) write_if_ready("\033[K");
  }
};

Progress::Progress(std::string activity, size_t total, bool wanted) {
  if (!wanted || isatty(STDERR_FILENO) == 0) return;
  painter_ = std::make_unique<Painter>();
  if (!painter_->finished) return;
  painter_->thread =
      try_thread([this, activity = std::move(activity), total] { painter_->paint(activity, done_, total); });
}

Progress::~Progress() {
  if (!painter_ || !painter_->thread.joinable()) return;
  eventfd_write(painter_->finished.get(), 1);
  painter_->thread.join();
}

}  // namespace sonde::runtime

#include "cli/signals.h"

#include <sys/eventfd.h>

#include <atomic>
#include <csignal>

#include "base/clock.h"

namespace sonde::cli {
namespace {

// They are global because a handler is given nothing but the signal's number.
constinit std::atomic<runtime::Interrupts*> current_run = nullptr;
constinit std::atomic<uint64_t> ending_since = 0;

void on_any(int number) {
  if (runtime::Interrupts* const run = current_run) run->post_signal(number);
}

void on_ending(int number) {
  // timeout(1) and sudo deliver one request twice, so only a later signal means "do not wait".
  uint64_t since = 0;
  if (!ending_since.compare_exchange_strong(since, now()) && number != SIGHUP && now() - since > kSecond) {
    die_by_signal(number);
  }
  end_current_run();
}

Result<> handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  if (sigaction(number, &action, nullptr) != 0)
    return system_failure(errno, "cannot handle signal {}", number);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  return {};
}

bool is_ignored(int number) {
  struct sigaction action{};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Result<std::unique_ptr<Signals>> Signals::install(std::span<const int> probed) {
  Fd wakeup(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wakeup) return system_failure(errno, "cannot make an eventfd");
  std::ignore = now();  // its first call reads a file, which a handler must not
  auto signals = std::make_unique<Signals>(std::move(wakeup));

  TRY(handle(SIGINT, on_ending));
  TRY(handle(SIGTERM, on_ending));
  if (!is_ignored(SIGHUP)) TRY(handle(SIGHUP, on_ending));  // under nohup it stays ignored
  // With a handler, SIGPIPE and SIGXFSZ make the write fail instead of killing the process. SIG_IGN would
  // too, but the commands of system() would inherit it. SIGWINCH wakes --top to redraw.
  for (const int number : {SIGPIPE, SIGXFSZ, SIGWINCH}) TRY(handle(number, on_any));
  for (const int number : probed) TRY(handle(number, on_any));
  return signals;
}

Signals::Signals(Fd wakeup) : interrupts_(std::move(wakeup)) {
  ending_since = 0;
  current_run = &interrupts_;
}

Signals::~Signals() { current_run = nullptr; }

void end_current_run() {
  if (runtime::Interrupts* const run = current_run) run->request_end();
}

void die_by_signal(int number) {
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace sonde::cli

#include "runtime/signals.h"

#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "base/clock.h"
#include "base/mapping.h"

namespace sonde::runtime {
namespace {

struct Pending {
  std::atomic<int> wakeup = -1;
  std::atomic<uint64_t*> running = nullptr;
  std::atomic<uint64_t> ending_since = 0;
  std::array<std::atomic<uint32_t>, NSIG> counts{};
};
constinit Pending pending;  // NOLINT(*-non-const-global-variables): handlers have no other way in

void on_any(int number) {
  const int saved = errno;
  ++pending.counts[static_cast<size_t>(number)];
  eventfd_write(pending.wakeup, 1);
  errno = saved;
}

void on_ending(int number) {
  // timeout(1) and sudo deliver one request twice, so only a later signal means "do not wait".
  uint64_t since = 0;
  if (!pending.ending_since.compare_exchange_strong(since, now()) && number != SIGHUP &&
      now() - since > kSecond) {
    die_by_signal(number);
  }
  if (uint64_t* const running = pending.running) shared(*running).store(0);
  on_any(number);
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
  pending.wakeup = wakeup.get();
  pending.ending_since = 0;
  std::ignore = now();  // its first call reads a file, which a handler must not
  auto signals = std::make_unique<Signals>(std::move(wakeup));

  TRY(handle(SIGINT, on_ending));
  TRY(handle(SIGTERM, on_ending));
  if (!is_ignored(SIGHUP)) TRY(handle(SIGHUP, on_ending));  // nohup means what it says
  // The first two then fail the write instead. A handler, unlike SIG_IGN, does not pass to system()'s
  // commands.
  for (const int number : {SIGPIPE, SIGXFSZ, SIGWINCH}) TRY(handle(number, on_any));
  for (const int number : probed) TRY(handle(number, on_any));
  return signals;
}

Signals::~Signals() {
  pending.running = nullptr;
  pending.wakeup = -1;
}

void Signals::zero_on_ending(uint64_t* word) { pending.running = word; }

bool Signals::ending() { return pending.ending_since != 0; }

uint32_t Signals::take(int number) { return pending.counts[static_cast<size_t>(number)].exchange(0); }

void die_by_signal(int number) {
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace sonde::runtime

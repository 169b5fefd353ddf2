#include "runtime/session/event_loop.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "runtime/session/poller.h"

namespace sonde::runtime {
namespace {

// Programs wake the reader only when the ring is filling up, so the reader also polls. It polls less often
// the longer the ring stays empty.
constexpr uint64_t kBusySleep = 10 * kMillisecond;
constexpr uint64_t kIdleSleep = 80 * kMillisecond;
constexpr uint64_t kLongestLossPause = 60 * kSecond;

class EventLoop {
 public:
  EventLoop(const RunContext& context, Session& session, int ring, std::span<const Server> servers)
      : context_(context),
        session_(session),
        ring_(ring),
        servers_(servers),
        next_housekeeping_(now()),
        next_interval_(after(session.began_at(), context.options.every_ns)) {}

  Result<Ending> run() {
    TRY(watch_sources());
    while (true) {
      context_.console.write_postponed();
      if (context_.out.failed()) return Ending::kOutputGone;
      if (ending_) return *ending_;
      if (session_.is_over() || session_.is_time_up()) return Ending::kAsked;
      if (std::exchange(cpus_may_differ_, false)) TRY(session_.follow_cpus());
      TRY(session_.deliver_signals());
      const bool caught_up = TRY(session_.reader().read_some());
      TRY(keep_time());
      session_.report_replacements();
      if (caught_up) context_.sink.idle();
      poller_.wait(caught_up && !session_.is_over() ? sleep_time() : 0);
    }
  }

 private:
  Result<> watch_sources() {
    TRY(poller_.watch(context_.interrupts.descriptor(), Poller::When::kWoken));
    if (ring_ >= 0) TRY(poller_.watch(ring_, Poller::When::kWoken));
    if (context_.process >= 0) {
      TRY(poller_.watch(context_.process, Poller::When::kReadable,
                        [this] { ending_ = Ending::kProcessEnded; }));
    }
    if (const int reports = context_.names.symbolizer().descriptor(); reports >= 0) {
      TRY(poller_.watch(reports, Poller::When::kReadable, [this] { context_.names.symbolizer().poll(); }));
    }
    if (session_.cpu_descriptor() >= 0)
      TRY(poller_.watch(session_.cpu_descriptor(), Poller::When::kReadable,
                        [this] { cpus_may_differ_ = true; }));
    for (const Server& server : servers_)
      TRY(poller_.watch(server.fd, Poller::When::kReadable, server.serve));
    // A script that prints rarely would otherwise go on tracing for nobody.
    if (struct stat status{}; fstat(context_.out.fd(), &status) == 0 && S_ISFIFO(status.st_mode)) {
      TRY(poller_.watch(context_.out.fd(), Poller::When::kClosed, [this] { ending_ = Ending::kOutputGone; }));
    }
    return {};
  }

  Result<> keep_time() {
    next_tick_ = session_.make_up_ticks();
    const uint64_t time = now();
    if (time >= next_interval_ && time < session_.end_time()) {
      // Intervals that a slow reader has missed become part of this one.
      next_interval_ =
          after(time - ((time - next_interval_) % context_.options.every_ns), context_.options.every_ns);
      if (session_.status().running) TRY(session_.print_interval());
    }
    if (time >= next_housekeeping_) {
      next_housekeeping_ = time + kServingPeriod;
      context_.names.symbolizer().poll();
      cpus_may_differ_ |= session_.cpu_descriptor() < 0;
      TRY(session_.collect_garbage());
      for (const Server& server : servers_) server.serve();
      if (time >= next_loss_report_ && !context_.options.top) report_losses(time);
    }
    return {};
  }

  // Losses that go on are reported ever less often, so that they do not bury the output.
  void report_losses(uint64_t time) {
    const std::vector<output::Loss> losses = session_.losses();
    uint64_t total = 0;
    for (const output::Loss& loss : losses) total += loss.count;
    const bool has_grown = total > std::exchange(reported_losses_, total);
    if (has_grown) context_.sink.losses_so_far(losses);
    next_loss_report_ = time + (has_grown ? loss_pause_ : kSecond);
    if (has_grown) loss_pause_ = std::min(2 * loss_pause_, kLongestLossPause);
  }

  uint64_t sleep_time() {
    sleep_ = session_.reader().was_busy() ? kBusySleep : std::min(sleep_ + kMillisecond, kIdleSleep);
    return std::min(sleep_, time_until(std::min({session_.end_time(), next_interval_, next_tick_})));
  }

  const RunContext& context_;
  Session& session_;
  int ring_;
  std::span<const Server> servers_;
  Poller poller_;
  std::optional<Ending> ending_;
  bool cpus_may_differ_ = false;
  uint64_t sleep_ = kBusySleep;
  uint64_t next_housekeeping_;
  uint64_t next_interval_;
  uint64_t next_tick_ = kNever;
  uint64_t next_loss_report_ = now() + kSecond;
  uint64_t loss_pause_ = kSecond;
  uint64_t reported_losses_ = 0;
};

}  // namespace

Result<Ending> run_event_loop(const RunContext& context, Session& session, int ring,
                              std::span<const Server> servers) {
  return EventLoop(context, session, ring, servers).run();
}

}  // namespace sonde::runtime

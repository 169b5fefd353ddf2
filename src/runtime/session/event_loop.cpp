#include "runtime/session/event_loop.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "base/clock.h"
#include "runtime/session/poller.h"

namespace sonde::runtime {
namespace {

// Programs wake the reader only when the ring fills up, so it looks by itself, less often as things stay
// quiet.
constexpr uint64_t kBusySleep = 10 * kMillisecond;
constexpr uint64_t kIdleSleep = 80 * kMillisecond;
constexpr uint64_t kChorePeriod = 250 * kMillisecond;
constexpr uint64_t kNever = UINT64_MAX;

uint64_t after(uint64_t start, uint64_t duration) {
  return duration == 0 || duration > kNever - start ? kNever : start + duration;
}

class EventLoop {
 public:
  EventLoop(Session& session, const Options& options, const EventSources& sources, output::Sink& sink)
      : session_(session),
        options_(options),
        sources_(sources),
        sink_(sink),
        next_chores_(now()),
        end_time_(after(next_chores_, options.duration_ns)),
        next_interval_(after(next_chores_, options.every_ns)) {}

  Result<Ending> run() {
    TRY(watch_sources());
    while (true) {
      if (sources_.out.failed()) return Ending::kOutputGone;
      if (ending_) return *ending_;
      if (session_.is_over() || now() >= end_time_) return Ending::kAsked;
      TRY(session_.deliver_signals());
      const bool caught_up = TRY(session_.reader().read_some());
      TRY(keep_time());
      if (caught_up) sink_.idle();
      poller_.wait(caught_up && !session_.is_over() ? sleep_time() : 0);
    }
  }

 private:
  Result<> watch_sources() {
    TRY(poller_.watch(sources_.signals, Poller::When::kWoken));
    if (sources_.ring >= 0) TRY(poller_.watch(sources_.ring, Poller::When::kWoken));
    if (sources_.process >= 0) {
      TRY(poller_.watch(sources_.process, Poller::When::kReadable,
                        [this] { ending_ = Ending::kProcessEnded; }));
    }
    if (const int reports = sources_.symbolizer.descriptor(); reports >= 0) {
      TRY(poller_.watch(reports, Poller::When::kReadable, [this] { sources_.symbolizer.poll(); }));
    }
    for (const Server& server : sources_.servers)
      TRY(poller_.watch(server.fd, Poller::When::kReadable, server.serve));
    // A script that prints rarely would otherwise go on tracing for nobody.
    if (struct stat status{}; fstat(sources_.out.fd(), &status) == 0 && S_ISFIFO(status.st_mode)) {
      TRY(poller_.watch(sources_.out.fd(), Poller::When::kClosed, [this] { ending_ = Ending::kOutputGone; }));
    }
    return {};
  }

  Result<> keep_time() {
    next_tick_ = session_.make_up_ticks();
    const uint64_t time = now();
    if (time >= next_interval_ && time < end_time_) {
      // Intervals that a slow reader has missed become part of this one.
      next_interval_ = after(time - ((time - next_interval_) % options_.every_ns), options_.every_ns);
      if (session_.status().running) TRY(session_.print_interval());
    }
    if (time >= next_chores_) {
      next_chores_ = time + kChorePeriod;
      sources_.symbolizer.poll();
      TRY(session_.sweep());
      for (const Server& server : sources_.servers) server.serve();
    }
    return {};
  }

  uint64_t sleep_time() {
    sleep_ = session_.reader().was_busy() ? kBusySleep : std::min(sleep_ + kMillisecond, kIdleSleep);
    const uint64_t time = now();
    return std::min(sleep_, std::max(std::min({end_time_, next_interval_, next_tick_}), time) - time);
  }

  Session& session_;
  const Options& options_;
  const EventSources& sources_;
  output::Sink& sink_;
  Poller poller_;
  std::optional<Ending> ending_;
  uint64_t sleep_ = kBusySleep;
  uint64_t next_chores_;
  uint64_t end_time_;
  uint64_t next_interval_;
  uint64_t next_tick_ = kNever;
};

}  // namespace

Result<Ending> run_event_loop(Session& session, const Options& options, const EventSources& sources,
                              output::Sink& sink) {
  return EventLoop(session, options, sources, sink).run();
}

}  // namespace sonde::runtime

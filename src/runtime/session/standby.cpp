#include "runtime/session/standby.h"

#include <sys/eventfd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/helper_thread.h"

namespace sonde::runtime {
namespace {

// A main thread that is not blocked gets this long to do the work itself.
constexpr uint64_t kHeadStart = 5 * kMillisecond;

}  // namespace

Result<std::unique_ptr<Standby>> Standby::start(const RunContext& context, Session& session,
                                                std::span<const Server> servers) {
  auto standby = std::make_unique<Standby>(context, session, servers);
  TRY(standby->watch_sources());
  standby->thread_ = try_thread([self = standby.get()] { self->stand_by(); });
  return standby;
}

Standby::~Standby() {
  if (!thread_.joinable()) return;
  eventfd_write(dismissal_.get(), 1);
  thread_.join();
}

Result<> Standby::watch_sources() {
  using enum Poller::When;
  dismissal_.reset(eventfd(0, EFD_CLOEXEC));
  if (!dismissal_) return system_failure(errno, "cannot make an eventfd");
  for (Poller* const poller : {&all_sources_, &dismissal_only_})
    TRY(poller->watch(dismissal_.get(), kReadable, [this] { is_dismissed_ = true; }));
  TRY(all_sources_.watch(context_.interrupts.descriptor(), kWoken));
  if (context_.process >= 0)
    TRY(all_sources_.watch(context_.process, kWoken, [this] { has_process_ended_ = true; }));
  for (const Server& server : servers_) TRY(all_sources_.watch(server.fd, kReadable));
  return {};
}

void Standby::stand_by() {
  uint64_t worked_at = 0;
  while (!is_dismissed_) {
    all_sources_.wait(sleep_time());
    // One request takes several rounds, and only the first needs to wait.
    if (now() - worked_at > kHeadStart) dismissal_only_.wait(kHeadStart);
    while (!is_dismissed_ && !try_to_work()) dismissal_only_.wait(kHeadStart);
    worked_at = now();
  }
}

bool Standby::is_over() const { return has_process_ended_ || session_.is_over() || session_.is_time_up(); }

uint64_t Standby::sleep_time() const {
  uint64_t sleep = servers_.empty() ? kNever : kServingPeriod;
  const uint64_t duration = context_.options.duration_ns;
  if (duration == 0 || has_seen_time_up_) return sleep;
  // The end time is not set until begin has run, and is then a whole duration away.
  return std::min({sleep, duration, time_until(session_.end_time())});
}

bool Standby::try_to_work() {
  has_seen_time_up_ = session_.is_time_up();
  // This needs no lock, so it is on time even if the main thread is busy.
  if (is_over()) context_.interrupts.stop_probes();
  const auto borrowed = lock_.try_borrow();
  if (!borrowed) return false;
  if (Result<> done = work(); !done && status_) {
    status_ = std::move(done);
    context_.interrupts.request_end();
  }
  return true;
}

Result<> Standby::work() {
  TRY(session_.deliver_signals());
  if (is_over() && session_.status().running) TRY(session_.halt());
  for (const Server& server : servers_) server.serve();
  return {};
}

}  // namespace sonde::runtime

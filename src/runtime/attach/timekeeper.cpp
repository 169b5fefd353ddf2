#include "runtime/attach/timekeeper.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "base/clock.h"
#include "runtime/attach/perf.h"

namespace sonde::runtime {
namespace {

// Quicker timers are ways of sampling, and a virtual machine often stands still for longer than their period.
constexpr uint64_t kShortestPeriod = 100 * kMillisecond;
constexpr uint64_t kPatience = 5 * kMillisecond;
constexpr uint64_t kSparePeriod = kMillisecond / 4;

uint64_t overdue_at(abi::Ticks& ticks) {
  const uint64_t next = shared(ticks.last).load() + 1;
  return next > (UINT64_MAX - ticks.start - kPatience) / ticks.period
             ? UINT64_MAX
             : ticks.start + (next * ticks.period) + kPatience;
}

}  // namespace

void Timekeeper::start(const Link& link) {
  abi::Ticks* const ticks = object_.ticks(link.site);
  const uint64_t period = artifact_.sites[link.site].period;
  if (ticks == nullptr || period < kShortestPeriod) return;
  *ticks = {.period = period, .start = now(), .last = 0, .skipped = ticks->skipped};
  timers_.push_back({.program = link.program, .site = link.site, .ticks = ticks});
}

uint64_t Timekeeper::make_up() {
  uint64_t next = UINT64_MAX;
  for (const Timer& timer : timers_) {
    if (now() >= overdue_at(*timer.ticks)) fire_spare(timer);
    next = std::min(next, std::max(overdue_at(*timer.ticks), now() + kPatience));
  }
  return next;
}

// If this fails, the program counts the tick as skipped at its next run.
void Timekeeper::fire_spare(const Timer& timer) {
  const Result<Fd> event = open_site_event(artifact::Hook::kInterval, {.period = kSparePeriod},
                                           {.cpu = host_.online_cpus().front()}, host_);
  if (!event) return;
  const Fd link(link_to_event(object_.program_fd(timer.program), *event, timer.site));
  if (!link || ioctl(event->get(), PERF_EVENT_IOC_ENABLE, 0) != 0) return;
  const uint64_t deadline = now() + kPatience;
  while (now() >= overdue_at(*timer.ticks) && now() < deadline) sleep_for(kSparePeriod);
  ioctl(event->get(), PERF_EVENT_IOC_DISABLE, 0);
}

}  // namespace sonde::runtime

#include "runtime/attach/skips.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "runtime/attach/new_abi.h"
#include "runtime/attach/perf.h"
#include "runtime/load/loader.h"
#include "runtime/process/unpreempted.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;

// Of a timer, in a second. Zero for an event that counts something else.
uint64_t timer_rate(Hook hook, const artifact::Site& site) {
  if (hook == Hook::kPerfEvent && !site.symbol.contains("-clock")) return 0;
  return site.frequency != 0 ? site.frequency : kSecond / std::max<uint64_t>(site.period, 1);
}

bool may_be_throttled(Hook hook, const artifact::Site& site) {
  constexpr uint64_t kSlowestKernelTick = 100;  // the kernel always allows one sample in each
  if (!traits(hook).is(artifact::Mechanism::kSampling) || hook == Hook::kWatchpoint) return false;
  return hook == Hook::kPerfEvent || timer_rate(hook, site) > kSlowestKernelTick;
}

// The programs keep samples out of the event's buffer, so it gets only a record for each pause and one for
// each resumption. Being read-only, it never fills.
uint64_t pauses_in(const Mapping& log) {
  constexpr uint64_t kRecordSize = sizeof(perf_event_header) + (3 * sizeof(uint64_t));
  return ((shared(log.at<perf_event_mmap_page>()->data_head).load() / kRecordSize) + 1) / 2;
}

}  // namespace

void Skips::start(std::span<const Link> links) {
  misses_at_start_ = kernel_misses(links);
  preemptions_at_start_ = Unpreempted::failures();
  for (const Link& link : links) {
    const Hook hook = artifact_.programs[link.program].hook;
    fears_preemption_ |= traits(hook).yields_to_map_access;
    watch_throttling(link);
  }
}

void Skips::watch_throttling(const Link& link) {
  if (!link.event || !may_be_throttled(artifact_.programs[link.program].hook, artifact_.sites[link.site]))
    return;
  if (Result<Mapping> pages = Mapping::of(link.event.get(), 2 * arch::page_size(), 0, PROT_READ))
    throttle_logs_.push_back({.pages = std::move(*pages), .program = link.program, .site = link.site});
}

void Skips::stop(std::span<const Link> links) {
  earlier_ = counts(links);
  earlier_preemptions_ = preemptions();
  misses_at_start_.clear();
  throttle_logs_.clear();
  fears_preemption_ = false;
}

std::vector<Skips::Counts> Skips::kernel_misses(std::span<const Link> links) const {
  std::vector<Counts> misses(artifact_.programs.size());
  for (size_t i = 0; i < misses.size(); ++i) {
    if (object_.use(i) == Use::kUnused || is_run_directly(artifact_.programs[i].hook)) continue;
    bpf_prog_info info{};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(object_.program_fd(i), &info, &size) == 0)
      misses[i].misses = info.recursion_misses;
  }
  for (const Link& link : links) {
    const artifact::HookTraits& hook = traits(artifact_.programs[link.program].hook);
    if (!hook.is(artifact::Mechanism::kKprobe)) continue;
    Counts& counts = misses[link.program];
    (hook.is_return ? counts.missed_returns : counts.misses) += missed_kprobes(link.link.get());
  }
  // Where links count too, these are the same misses.
  for (const auto& [program, count] : return_events_.misses())
    misses[program].missed_returns = std::max(misses[program].missed_returns, count);
  return misses;
}

std::vector<Skips::Counts> Skips::counts(std::span<const Link> links) const {
  std::vector<Counts> counts = earlier_;
  if (misses_at_start_.empty()) return counts;
  const std::vector<Counts> misses = kernel_misses(links);
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i].misses += misses[i].misses - misses_at_start_[i].misses;
    counts[i].missed_returns += std::max(misses[i].missed_returns, misses_at_start_[i].missed_returns) -
                                misses_at_start_[i].missed_returns;
  }
  const uint64_t highest_rate = throttle_logs_.empty() ? 0 : highest_sample_rate();
  for (const ThrottleLog& log : throttle_logs_) {
    // A timer within the limit is paused only on an idle CPU, whose tick has stopped.
    const uint64_t rate = timer_rate(artifact_.programs[log.program].hook, artifact_.sites[log.site]);
    if (rate == 0 || rate > highest_rate) counts[log.program].throttlings += pauses_in(log.pages);
  }
  return counts;
}

uint64_t Skips::preemptions() const {
  return earlier_preemptions_ + (fears_preemption_ ? Unpreempted::failures() - preemptions_at_start_ : 0);
}

std::vector<output::Loss> Skips::losses(std::span<const Link> links) const {
  std::vector<output::Loss> losses;
  const std::vector<Counts> all = counts(links);
  for (size_t i = 0; i < all.size(); ++i) {
    const artifact::Program& program = artifact_.programs[i];
    const auto add = [&](const char* cause, uint64_t count) {
      if (count != 0)
        losses.push_back(
            {.cause = cause, .probe = program.name, .count = count, .location = program.location});
    };
    add("missed_runs", all[i].misses);
    add("missed_returns", all[i].missed_returns);
    add("throttled", all[i].throttlings);
    for (const uint32_t site : program.sites) {
      if (abi::Ticks* const ticks = object_.ticks(site)) add("missed_ticks", shared(ticks->skipped).load());
    }
  }
  if (preemptions() != 0 && preemption_hides_events())
    losses.push_back({.cause = "preempted", .count = preemptions()});
  return losses;
}

}  // namespace sonde::runtime

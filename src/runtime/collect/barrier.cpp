#include "runtime/collect/barrier.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/mapping.h"
#include "runtime/process/unpreempted.h"

namespace sonde::runtime {

Result<> Barrier::wait() {
  if (!needed_) return {};
  wait_for_sleepers();
  return wait_for_grace_period();
}

// The kernel returns from an update of a map of maps only after an RCU grace period. membarrier(2) does the
// same, but not with nohz_full, and not on one CPU, where a program can still be preempted.
Result<> Barrier::wait_for_grace_period() {
  if (!outer_) {
    inner_.reset(bpf_map_create(BPF_MAP_TYPE_ARRAY, "barrier_item", sizeof(int), sizeof(int), 1, nullptr));
    bpf_map_create_opts how{};
    how.sz = sizeof(how);
    how.inner_map_fd = static_cast<uint32_t>(inner_.get());
    outer_.reset(bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "barrier", sizeof(int), sizeof(int), 1, &how));
  }
  const Unpreempted guard;
  const int key = 0;
  const int inner = inner_.get();
  if (outer_ && bpf_map_update_elem(outer_.get(), &key, &inner, BPF_ANY) == 0) return {};
  return system_failure(errno, "cannot wait for running probes");
}

// RCU does not wait for sleepable programs, so each counts itself in one of two counters while it runs.
// Switching sides sends new programs to the other counter, so that this one can fall to zero. A program may
// have read the side long before it added itself, so both counters must be seen at zero, one after the other.
void Barrier::wait_for_sleepers() {
  // A page fault can last for ever, on a dead file server for one, and must not hang the trace.
  const uint64_t deadline = now() + (2 * kSecond);
  for (int round = 0; round < 2; ++round) {
    const uint64_t side = shared(state_.sleeper_side).fetch_add(1) & 1;
    const auto wait_for = [&](abi::SleeperCounts& counts) {
      while (shared(counts[side]).load() != 0 && now() < deadline) sleep_for(kMillisecond / 10);
    };
    wait_for(state_.old_sleepers);
    for (abi::Sleepers& row : sleepers_) wait_for(row.counts);
  }
}

}  // namespace sonde::runtime

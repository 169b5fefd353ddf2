#include "runtime/attach/counters.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <map>
#include <utility>

#include "host/kernel/perf_events.h"
#include "runtime/attach/perf.h"

namespace sonde::runtime {
namespace {

// The kernel accepts a group that fits an empty PMU, but never runs it if the NMI watchdog holds a counter.
bool runs_in_group(int leader, const Fd& member) {
  struct {
    uint64_t count = 0;
    uint64_t time_running = 0;
  } reading;
  ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
  ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
  return read(member.get(), &reading, sizeof(reading)) == sizeof(reading) && reading.time_running != 0;
}

Fd join_group(perf_event_attr attr, int cpu, int leader) {
  attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
  Fd member = host::open_perf_event(attr, -1, cpu, leader);
  if (member && !runs_in_group(leader, member)) member.reset();
  return member;
}

}  // namespace

Result<std::vector<Fd>> open_counters_on(int cpu, const std::vector<std::string>& events, host::Host& host) {
  // See abi::kReadsCounterTimes. Only a leader is pinned, so a member without room would fail in silence.
  const bool is_pinned = !can_read_counter_times();
  std::vector<Fd> counters;
  std::vector<int> leaders;
  std::map<bool, int> latest_leader;  // by whether it is of software events
  for (const std::string& event : events) {
    perf_event_attr attr{};
    TRY(host::encode_perf_event(event, attr));
    const bool is_software = attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT;
    Fd& counter = counters.emplace_back();
    if (const auto pmu = host::partial_pmu(attr.type); pmu && !pmu->serves(cpu)) continue;
    if (latest_leader.contains(is_software) && (is_software || !is_pinned))
      counter = join_group(attr, cpu, latest_leader[is_software]);
    if (counter) continue;
    attr.disabled = 1;
    attr.pinned = is_pinned ? 1 : 0;
    counter = host::open_perf_event(attr, -1, cpu);
    if (!counter) {
      const int code = errno;
      TRY(host.check_counter(event));
      return system_failure(code, "cannot count {} on CPU {}", event, cpu);
    }
    leaders.push_back(latest_leader[is_software] = counter.get());
  }
  for (const int leader : leaders) {
    if (ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) != 0)
      return system_failure(errno, "cannot start the counters on CPU {}", cpu);
  }
  return counters;
}

Counters::Counters(const artifact::Artifact& artifact, const Object& object, host::Host& host) : host_(host) {
  for (size_t i = 0; i < artifact.perf_counters.size(); ++i) {
    const Object::Map array = object.map(abi::kPerfCounterPrefix + std::to_string(i));
    if (array.fd < 0) continue;
    events_.push_back(artifact.perf_counters[i]);
    arrays_.push_back(array.fd);
  }
}

Result<> Counters::open_everywhere() {
  if (events_.empty()) return {};
  for (const int cpu : host_.online_cpus()) TRY(open(cpu));
  return {};
}

Result<> Counters::open(int cpu) {
  if (events_.empty()) return {};
  Result<std::vector<Fd>> opened = open_counters_on(cpu, events_, host_);
  if (!opened && opened.error().code == ENODEV) return {};  // it has gone offline since it was listed
  const std::vector<Fd>& counters = open_[cpu] = TRY(std::move(opened));
  for (size_t i = 0; i < counters.size(); ++i) {
    const int counter = counters[i].get();
    if (counter >= 0 && bpf_map_update_elem(arrays_[i], &cpu, &counter, BPF_ANY) != 0)
      return system_failure(errno, "cannot give the programs the counter {}", events_[i]);
  }
  return {};
}

// The counter of a CPU that has gone would read as if it stood still.
void Counters::close(int cpu) {
  for (const int array : arrays_) bpf_map_delete_elem(array, &cpu);
  open_.erase(cpu);
}

// They stay in the maps for the programs that are still running, so closing them would not stop them.
void Counters::close_everywhere() {
  for (const auto& [cpu, counters] : std::exchange(open_, {})) {
    for (const Fd& counter : counters) ioctl(counter.get(), PERF_EVENT_IOC_DISABLE, 0);
  }
}

}  // namespace sonde::runtime

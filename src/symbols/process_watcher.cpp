#include "symbols/process_watcher.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <ctime>
#include <iterator>
#include <string>

#include "arch/arch.h"
#include "base/bytes.h"
#include "host/kernel/perf_events.h"

namespace sonde::symbols {
namespace {

// For each CPU: the reports of some 400 short processes, and within what perf lets any user lock.
constexpr size_t kRingBytes = size_t{256} << 10;
constexpr pid_t kEveryThread = -1;

struct TaskRecord {
  perf_event_header header;
  pid_t pid, parent, tid, parent_tid;
};
struct MapRecord {
  perf_event_header header;
  pid_t pid, tid;
  uint64_t start, size, offset;
  uint32_t device_major, device_minor;
  uint64_t inode, generation;
  uint32_t protection, flags;
};
struct LostRecord {
  perf_event_header header;
  uint64_t id, count;
};

Fd open_event(pid_t thread, int cpu) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.exclude_kernel = 1;
  attributes.inherit = thread == kEveryThread ? 0 : 1;
  attributes.task = attributes.comm = attributes.comm_exec = attributes.mmap = attributes.mmap2 = 1;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  // Every report wakes the reader, which must get hold of a file before it is deleted.
  attributes.watermark = 1;
  attributes.wakeup_watermark = 1;
  return host::open_perf_event(attributes, thread, cpu);
}

uint64_t head_of(perf_event_mmap_page& ring) {
  return std::atomic_ref(ring.data_head).load(std::memory_order_acquire);
}

host::Region region_of(std::string_view record) {
  const auto map = read_as<MapRecord>(record);
  const std::string_view path = record.substr(std::min(sizeof(map), record.size()));
  return {.start = map.start,
          .end = map.start + map.size,
          .offset = map.inode == 0 ? 0 : map.offset,
          .device = makedev(map.device_major, map.device_minor),
          .inode = map.inode,
          .path = std::string(path.substr(0, path.find('\0')))};
}

}  // namespace

void ProcessWatcher::Unmap::operator()(perf_event_mmap_page* ring) const {
  munmap(ring, arch::page_size() + kRingBytes);
}

Result<ProcessWatcher> ProcessWatcher::open(std::span<const pid_t> threads) {
  ProcessWatcher watcher;
  watcher.poller_ = Fd(epoll_create1(EPOLL_CLOEXEC));
  if (!watcher.poller_) return system_failure(errno, "cannot follow the mappings of processes");
  watcher.watches_all_ = threads.empty();
  // The event of a thread outlives its CPU's absence, so it can be opened beforehand.
  for (const int cpu : host::read_cpu_list(threads.empty() ? "online" : "possible"))
    TRY(watcher.open_cpu(cpu, threads.empty() ? std::span(&kEveryThread, 1) : threads));
  return watcher;
}

bool ProcessWatcher::add_cpu(int cpu) {
  if (!watches_all_) return false;
  if (const auto old = cpus_.extract(cpu)) drain(*old.mapped().ring);
  if (!open_cpu(cpu, std::span(&kEveryThread, 1))) ++lost_;
  return true;
}

Result<> ProcessWatcher::open_cpu(int cpu, std::span<const pid_t> threads) {
  int ring_owner = -1;
  for (const pid_t thread : threads) {
    Fd event = open_event(thread, cpu);
    if (!event && (errno == ENODEV || errno == ESRCH)) continue;  // an offline CPU, or a thread that exited
    if (!event) return system_failure(errno, "cannot follow the mappings of processes");
    if (ring_owner < 0) {
      void* ring =
          mmap(nullptr, arch::page_size() + kRingBytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
      if (ring == MAP_FAILED) return system_failure(errno, "cannot map a buffer for reports about processes");
      cpus_[cpu].ring.reset(static_cast<perf_event_mmap_page*>(ring));
      ring_owner = event.get();
    } else if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring_owner) != 0) {
      return system_failure(errno, "cannot follow the mappings of thread {}", thread);
    }
    epoll_event interest{.events = EPOLLIN, .data = {.fd = event.get()}};
    epoll_ctl(poller_.get(), EPOLL_CTL_ADD, event.get(), &interest);
    cpus_[cpu].events.push_back(std::move(event));
  }
  return {};
}

void ProcessWatcher::acknowledge() {
  std::array<epoll_event, 64> ready{};
  const int count = epoll_wait(poller_.get(), ready.data(), ready.size(), 0);
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
    // An event whose threads have all exited stays ready for ever.
    if ((event.events & EPOLLHUP) != 0) epoll_ctl(poller_.get(), EPOLL_CTL_DEL, event.data.fd, nullptr);
  }
}

bool ProcessWatcher::has_reports() const {
  return !pending_.empty() || std::ranges::any_of(cpus_, [](const auto& each) {
    return head_of(*each.second.ring) != each.second.ring->data_tail;
  });
}

// Later reports wait, because one that they depend on may yet appear on a CPU that was read before.
std::vector<Report> ProcessWatcher::take_until(uint64_t time) {
  for (const auto& [number, cpu] : cpus_) drain(*cpu.ring);
  std::ranges::sort(pending_, {}, &Report::time);
  const auto later = std::ranges::upper_bound(pending_, time, {}, &Report::time);
  std::vector<Report> reports(std::make_move_iterator(pending_.begin()), std::make_move_iterator(later));
  pending_.erase(pending_.begin(), later);
  return reports;
}

void ProcessWatcher::drain(perf_event_mmap_page& ring) {
  const uint64_t head = head_of(ring);
  const std::string_view data(reinterpret_cast<const char*>(&ring) + arch::page_size(), kRingBytes);
  const size_t size = head - ring.data_tail;
  std::string bytes(data.substr(ring.data_tail % kRingBytes, size));
  bytes += data.substr(0, size - bytes.size());
  std::atomic_ref(ring.data_tail).store(head, std::memory_order_release);

  for (std::string_view records = bytes; !records.empty();) {
    const size_t length = read_as<perf_event_header>(records).size;
    if (length < sizeof(perf_event_header) + sizeof(uint64_t) || length > records.size()) break;
    decode(records.substr(0, length));
    records.remove_prefix(length);
  }
}

void ProcessWatcher::decode(std::string_view record) {
  const auto task = read_as<TaskRecord>(record);
  Report report{.time = read_as<uint64_t>(record.substr(record.size() - sizeof(uint64_t))), .pid = task.pid};
  switch (task.header.type) {
    case PERF_RECORD_LOST:
      lost_ += read_as<LostRecord>(record).count;
      return;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      if (task.pid != task.tid) return;
      report.kind = task.header.type == PERF_RECORD_FORK ? Report::Kind::kFork : Report::Kind::kExit;
      report.parent = task.parent;
      break;
    case PERF_RECORD_COMM:
      if ((task.header.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return;
      report.kind = Report::Kind::kExec;
      break;
    case PERF_RECORD_MMAP2:
      report.region = region_of(record);
      break;
    default:
      return;
  }
  // Processes outside this PID namespace have no id.
  if (report.pid > 0) pending_.push_back(std::move(report));
}

}  // namespace sonde::symbols

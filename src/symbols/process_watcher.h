#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "symbols/report.h"

struct perf_event_mmap_page;

namespace sonde::symbols {

// Receives the kernel's reports of forks, execs, executable mappings and exits, through perf events.
class ProcessWatcher {
 public:
  // Watches these threads and all that they start, or with none the whole machine.
  static Result<ProcessWatcher> open(std::span<const pid_t> threads);

  // For one that has come online. False if nothing can have been missed there.
  bool add_cpu(int cpu);

  [[nodiscard]] int descriptor() const { return poller_.get(); }
  // Makes descriptor() wait for the next report.
  void acknowledge();
  [[nodiscard]] bool has_reports() const;
  // Every report up to `time`, which must have passed, in order.
  std::vector<Report> take_until(uint64_t time);
  [[nodiscard]] uint64_t lost() const { return lost_; }

 private:
  struct Unmap {
    void operator()(perf_event_mmap_page* ring) const;
  };
  using Ring = std::unique_ptr<perf_event_mmap_page, Unmap>;
  struct Cpu {
    std::vector<Fd> events;
    Ring ring;
  };

  Result<> open_cpu(int cpu, std::span<const pid_t> threads);
  void drain(perf_event_mmap_page& ring);
  void decode(std::string_view record);

  Fd poller_;
  std::map<int, Cpu> cpus_;
  bool watches_all_ = false;
  std::vector<Report> pending_;
  uint64_t lost_ = 0;
};

}  // namespace sonde::symbols

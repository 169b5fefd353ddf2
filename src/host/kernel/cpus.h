#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace sonde::host {

// "0-3,8"
std::vector<int> parse_cpu_list(std::string_view text);
// The kernel's list of that name, such as "online" or "possible". It is never empty.
std::vector<int> read_cpu_list(std::string_view name);

// A PMU that only some CPUs have, as on a processor with two kinds of core.
struct PartialPmu {
  std::string name;
  std::vector<int> cpus;

  [[nodiscard]] bool serves(int cpu) const { return std::ranges::binary_search(cpus, cpu); }
};
// `type` is that of a perf_event_attr. Nothing if every CPU can count such events.
std::optional<PartialPmu> partial_pmu(uint32_t type,
                                      const std::string& devices = "/sys/bus/event_source/devices");

struct CpuChange {
  int cpu = 0;
  bool is_online = false;

  bool operator==(const CpuChange&) const = default;
};

// Nothing if the kernel's message about a device says anything else.
std::optional<CpuChange> parse_cpu_change(std::string_view message);

// Hears of CPUs that come and go. The kernel ends the perf events of one that goes, for good.
class CpuWatcher {
 public:
  CpuWatcher();

  // Readable when there may be changes. It is -1 where the kernel's messages cannot be had.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  // Those since the last call, in order. Without the messages, it misses a CPU that has gone and come back.
  std::vector<CpuChange> take_changes();

 private:
  Fd socket_;
  std::vector<int> online_;
};

}  // namespace sonde::host

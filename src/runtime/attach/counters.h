#pragma once

#include <map>
#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "base/fd.h"
#include "base/result.h"
#include "host/host.h"
#include "runtime/load/object.h"

namespace sonde::runtime {

// Gives the events in the same order, counting. One of a PMU that the CPU lacks has no descriptor.
//
// The kernel runs the counters of a group at the same times, so that their ratios are true even when they
// take turns with others. Software events are one group and hardware events another, as the former never
// have to wait. Hardware events that do not fit the PMU together make several.
Result<std::vector<Fd>> open_counters_on(int cpu, const std::vector<std::string>& events, host::Host& host);

// The events of counter(). Where a CPU has none, the programs' reads fail, and they count that.
class Counters {
 public:
  Counters(const artifact::Artifact& artifact, const Object& object, host::Host& host);

  Result<> open_everywhere();
  void close_everywhere();
  Result<> open(int cpu);
  void close(int cpu);

 private:
  host::Host& host_;
  std::vector<std::string> events_;
  std::vector<int> arrays_;              // the programs' map of each event
  std::map<int, std::vector<Fd>> open_;  // by CPU
};

}  // namespace sonde::runtime

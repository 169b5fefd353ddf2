#pragma once

#include <cstdint>
#include <vector>

#include "artifact/artifact.h"
#include "base/result.h"
#include "output/data/names.h"
#include "output/data/snapshot.h"
#include "output/sinks/sink.h"

namespace sonde::runtime {

// A running trace, as the control socket and the metrics server see it. These can be called while the output
// is blocked, so none of them may write to it: see session/standby.h.
class Controls {
 public:
  struct Status {
    bool running = false;
    uint64_t probes = 0;     // as in "Attached N probes", whether running or stopped
    uint64_t uptime_ns = 0;  // since begin
  };
  // --every clears what it prints. A metric must never decrease, so metrics add the past intervals too.
  enum class Extent : uint8_t { kCurrent, kWithPastIntervals };

  virtual ~Controls() = default;

  // Each succeeds without doing anything if the trace is in that state already.
  virtual Result<> start() = 0;
  virtual Result<> stop() = 0;
  // Empties the aggregations and the counter maps. Maps of plain values are the script's own state.
  virtual Result<> reset() = 0;

  virtual Status status() = 0;
  // Reads artifact().maps[map] and changes nothing.
  virtual Result<output::Snapshot> snapshot(uint32_t map, Extent extent) = 0;
  // Since begin; only those that have happened.
  virtual std::vector<output::Loss> losses() = 0;

  [[nodiscard]] virtual const artifact::Artifact& artifact() const = 0;
  virtual output::Names& names() = 0;
};

}  // namespace sonde::runtime

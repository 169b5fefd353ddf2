#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "output/sinks/sink.h"
#include "runtime/load/object.h"

namespace sonde::runtime {

// The programs count an unwound call when its frame is used again or its process ends. This finds those that
// neither has happened to when tracing stops: their return addresses are no longer on their stacks.
class UnwoundCalls {
 public:
  UnwoundCalls(const artifact::Artifact& artifact, const Object& object)
      : artifact_(artifact), object_(object) {}

  // Call the first while the probes are attached, and the second once they have stopped. A call that returned
  // as it was looked at has then lost its row.
  void find_suspects();
  void count_suspects();
  [[nodiscard]] const std::vector<output::Loss>& losses() const { return losses_; }

 private:
  const artifact::Artifact& artifact_;
  const Object& object_;
  std::map<size_t, std::map<std::string, uint64_t, std::less<>>>
      suspects_;  // start times, by program and key
  std::vector<output::Loss> losses_;
};

}  // namespace sonde::runtime

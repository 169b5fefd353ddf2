#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "output/sinks/sink.h"
#include "runtime/load/object.h"

namespace sonde::runtime {

// Turns what the programs have counted into warnings and losses.
class LossCounters {
 public:
  LossCounters(const artifact::Artifact& artifact, const Object& object, bool all_warnings);

  // Gives each warning once, when it has first happened.
  void warn_of_new(output::Sink& sink);
  // Gives the count of each that happened more than once.
  void warn_with_counts(output::Sink& sink);
  [[nodiscard]] std::vector<output::Loss> losses() const;

 private:
  // The counters with one message on one line of the script.
  struct Warning {
    std::string message;
    uint32_t location = 0;
    std::vector<uint32_t> counters;
    bool shown = false;
  };
  [[nodiscard]] uint64_t total(const Warning& warning) const;

  const artifact::Artifact& artifact_;
  const Object& object_;
  std::vector<Warning> warnings_;
};

// Adds up the losses that have one cause in one probe.
std::vector<output::Loss> merge_losses(const std::vector<output::Loss>& losses);

}  // namespace sonde::runtime

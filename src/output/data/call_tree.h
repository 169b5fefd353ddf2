#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/artifact.h"
#include "output/data/aggregate.h"
#include "output/data/value.h"

namespace sonde::output {

// What the bytes of a call tree say.
struct CallTree {
  enum class Ending : uint8_t { kReturned, kUnwound, kUnseen };

  struct Call {
    const artifact::ShownCall* shown = nullptr;
    uint32_t parent = 0;
    uint32_t depth = 0;
    uint64_t start = 0;     // CLOCK_MONOTONIC
    uint64_t duration = 0;  // of one that did not return: as far as the calls within it go
    Ending ending = Ending::kReturned;
    std::optional<Wide> result;
    bool is_address = false;
    std::string_view error;  // "ENOENT", if the result is -2
    bool is_preempted = false;
  };

  CallTree(const Value& value, const artifact::Artifact& artifact);

  uint32_t pid = 0;
  uint32_t tid = 0;
  uint64_t goroutine = 0;
  std::string comm;
  std::vector<Call> calls;  // the span's own, and then the others in the order of their entries
  bool is_cut = false;
  uint64_t left_out = 0;  // the calls that a cut is known to have cost
};

}  // namespace sonde::output

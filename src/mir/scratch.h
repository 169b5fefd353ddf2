#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mir/flow.h"
#include "mir/mir.h"

namespace sonde::mir {

// The word at the start of a scratch frame that says whether it is in use.
inline constexpr uint32_t kFrameLockBytes = 8;

struct Home {
  enum class Kind : uint8_t { kUnused, kRegister, kStack, kFrame };

  Kind kind = Kind::kUnused;
  uint32_t offset = 0;  // in its function's stack area, or in the frame

  bool operator==(const Home&) const = default;
};

// Where the slots of one routine live.
struct ScratchLayout {
  struct Needs {
    bool is_reachable = false;
    uint32_t stack_size = 0;
    bool frame = false;  // the function uses it, or one of its callbacks does; likewise the context
    bool context = false;
  };

  std::vector<Home> homes;       // by slot
  std::vector<Needs> functions;  // by function
  uint32_t frame_size = 0;       // with the lock; 0 when no frame is needed
  // The block of the program that begins by claiming the frame: as late as can be, so that a probe
  // whose predicate is false pays nothing.
  std::optional<uint32_t> claim_block;
};

// How much of the BPF stack a layout may spend. LLVM adds its spills to that.
struct StackBudget {
  uint32_t slot_limit = 32;  // larger slots go in the frame
  uint32_t bytes = 256;      // for a whole chain of callbacks
  uint32_t registers = 16;   // slots held as SSA values at one time, in each function

  static constexpr StackBudget none() { return {.slot_limit = 0, .bytes = 0, .registers = 0}; }
};

// `flows` has one entry for each function of the routine.
ScratchLayout lay_out(const Routine& routine, const std::vector<ControlFlow>& flows, StackBudget budget);

// How many probes can hold a frame of this size on one CPU, by interrupting or preempting each other.
uint32_t frames_per_cpu(uint32_t frame_size, bool sleepable);

}  // namespace sonde::mir

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mir/flow.h"
#include "mir/mir.h"
#include "mir/scratch.h"

namespace sonde::codegen {

// How hard a program tries to spare the BPF stack. Each step makes slower code than the one before.
enum class SpillLevel : uint8_t {
  kNone,
  kSlotsInFrame,
  kValuesInFrame,  // also, callbacks have their subroutines inlined
};

// A routine with every decision that is taken before LLVM sees it.
struct RoutinePlan {
  RoutinePlan(const mir::Routine& source, uint32_t on_stack_limit, SpillLevel level);

  std::unique_ptr<const mir::Routine> rewritten;  // owns `routine` if that is not the module's own
  const mir::Routine* routine;
  SpillLevel spill_level;
  std::vector<mir::ControlFlow> flows;  // by function
  mir::ScratchLayout layout;
};

struct Plan {
  explicit Plan(const mir::Module& module);

  // The scratch map's value: it fits the largest frame. Zero when there is no such map.
  [[nodiscard]] uint32_t frame_size() const;
  [[nodiscard]] uint32_t frames_per_cpu() const;

  std::vector<RoutinePlan> routines;
};

}  // namespace sonde::codegen

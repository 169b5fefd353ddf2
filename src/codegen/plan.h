#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mir/flow.h"
#include "mir/frame.h"
#include "mir/mir.h"

namespace sonde::codegen {

// How hard a program tries to spare the BPF stack. Each step makes slower code than the one before.
enum class Thrift : uint8_t {
  kNone,
  kSlotsInFrame,
  kValuesInFrame,  // also, callbacks have their subroutines inlined
};

// A routine with every decision that is taken before LLVM sees it.
struct RoutinePlan {
  RoutinePlan(const mir::Routine& source, uint32_t on_stack_limit, Thrift level);

  std::unique_ptr<const mir::Routine> rewritten;  // owns `routine` if that is not the module's own
  const mir::Routine* routine;
  Thrift thrift;
  std::vector<mir::ControlFlow> flows;  // by function
  mir::FrameLayout layout;
};

struct Plan {
  explicit Plan(const mir::Module& module);

  // The scratch map's value: it fits the largest frame. Zero when there is no such map.
  [[nodiscard]] uint32_t frame_size() const;
  [[nodiscard]] uint32_t frames_per_cpu() const;

  std::vector<RoutinePlan> routines;
};

}  // namespace sonde::codegen

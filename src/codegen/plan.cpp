#include "codegen/plan.h"

#include <algorithm>

#include "mir/spill.h"

namespace sonde::codegen {
namespace {

// With more programs than this, sharing frames takes less memory.
constexpr uint32_t kMostOwnFrames = 4;

bool needs_frame(const RoutinePlan& plan) { return plan.layout.frame_size != 0; }
bool may_own_frame(const RoutinePlan& plan) {
  return needs_frame(plan) && plan.routine->never_overlaps_itself;
}

}  // namespace

RoutinePlan::RoutinePlan(const mir::Routine& source, uint32_t on_stack_limit, SpillLevel level)
    : routine(&source), spill_level(level) {
  if (spill_level == SpillLevel::kValuesInFrame) {
    rewritten = std::make_unique<mir::Routine>(mir::spill_registers(source));
    routine = rewritten.get();
  }
  for (const mir::Function& function : routine->functions) flows.emplace_back(function);
  layout = mir::lay_out(*routine, flows,
                        spill_level == SpillLevel::kNone ? mir::StackBudget{.slot_limit = on_stack_limit}
                                                         : mir::StackBudget::none());
}

Plan::Plan(const mir::Module& module) {
  for (const mir::Routine& routine : module.routines) {
    routines.emplace_back(routine, module.on_stack_limit, SpillLevel::kNone);
  }
}

uint32_t Plan::frame_size() const {
  // Whole cache lines, so that CPUs do not fight over the frames at their borders.
  constexpr uint32_t kLine = 64;
  uint32_t size = 0;
  for (const RoutinePlan& plan : routines) size = std::max(size, plan.layout.frame_size);
  return (size + kLine - 1) / kLine * kLine;
}

uint32_t Plan::frames_per_cpu() const {
  const uint32_t owned = own_frame_count();
  if (std::ranges::count_if(routines, needs_frame) == owned) return owned;
  const bool sleeps = std::ranges::any_of(
      routines, [](const RoutinePlan& plan) { return plan.routine->sleepable && needs_frame(plan); });
  return owned + mir::frames_per_cpu(frame_size(), sleeps);
}

uint32_t Plan::own_frame_count() const {
  const auto count = static_cast<uint32_t>(std::ranges::count_if(routines, may_own_frame));
  return count <= kMostOwnFrames ? count : 0;
}

std::optional<uint32_t> Plan::own_frame(const RoutinePlan& program) const {
  if (!may_own_frame(program) || own_frame_count() == 0) return std::nullopt;
  return static_cast<uint32_t>(std::count_if(routines.data(), &program, may_own_frame));
}

}  // namespace sonde::codegen

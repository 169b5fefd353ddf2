#include "codegen/plan.h"

#include <algorithm>

#include "mir/spill.h"

namespace sonde::codegen {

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
  const bool sleeps = std::ranges::any_of(routines, [](const RoutinePlan& plan) {
    return plan.routine->sleepable && plan.layout.frame_size != 0;
  });
  const bool take_turns = std::ranges::all_of(routines, [](const RoutinePlan& plan) {
    if (plan.layout.frame_size == 0 || !plan.routine->hook) return true;
    const artifact::HookTraits& hook = traits(*plan.routine->hook);
    return hook.is(artifact::Mechanism::kSampling) || hook.is(artifact::Mechanism::kRuntime);
  });
  // One for samples, which the kernel keeps from nesting, one for the runtime's, and one for a CPU that
  // shares them.
  constexpr uint32_t kWithoutNesting = 3;
  return std::min(mir::frames_per_cpu(frame_size(), sleeps), take_turns ? kWithoutNesting : UINT32_MAX);
}

}  // namespace sonde::codegen

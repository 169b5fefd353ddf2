#include "codegen/codegen.h"

#include <memory>
#include <utility>
#include <vector>

#include "codegen/backend.h"
#include "codegen/forgetting.h"
#include "codegen/ir_module.h"
#include "codegen/plan.h"

namespace sonde::codegen {
namespace {

struct Attempt {
  Output output;
  std::vector<uint32_t> over_stack_limit;
};

Result<Attempt> translate(IrModule& ir, const Options& options) {
  Output output{.frames_per_cpu = ir.plan.frames_per_cpu()};
  collect_errors(ir);
  describe_for_btf(ir);
  TRY(link_imports(ir));
  const std::vector<ScriptValue> script_values = lower_functions(ir);
  if (options.keep_original_ir) output.original_ir = ir.text(options.debug_metadata_in_ir);
  if (options.stop_after_original_ir) return Attempt{.output = std::move(output)};

  simplify(*ir.module, script_values);
  if (options.keep_optimized_ir) output.optimized_ir = ir.text(options.debug_metadata_in_ir);
  Object object = TRY(generate_object(ir));
  output.elf = std::move(object.elf);
  return Attempt{.output = std::move(output), .over_stack_limit = std::move(object.over_stack_limit)};
}

Result<Attempt> attempt(const mir::Module& module, const Plan& plan, const Options& options) {
  auto ir = std::make_unique<IrModule>(module, plan, options.keep_original_ir || options.keep_optimized_ir);
  Result<Attempt> result;
  if (const Result<> survived = survive_fatal_errors([&] { result = translate(*ir, options); }); !survived) {
    [[maybe_unused]] const IrModule* abandoned = ir.release();
    result = std::unexpected(survived.error());
  }
  if (!result) result.error().message.insert(0, "cannot generate BPF code: ");
  return result;
}

Error out_of_stack(const mir::Routine& program) {
  return {
      .message = fmt::format("the probe '{}' needs more than the 512 bytes of stack or the 8 nested calls "
                             "that the kernel allows",
                             program.functions[0].name),
      .help = "nest fewer loops, or give imported C functions fewer and smaller local variables"};
}

}  // namespace

// Only LLVM knows how much stack a program takes with its spills, so one that takes too much is
// laid out again, more thriftily.
Result<Output> emit(const mir::Module& module, const Options& options) {
  Plan plan(module);
  while (true) {
    Attempt last = TRY(attempt(module, plan, options));
    if (last.over_stack_limit.empty()) return std::move(last.output);
    for (const uint32_t index : last.over_stack_limit) {
      const SpillLevel spill_level = plan.routines[index].spill_level;
      if (spill_level == SpillLevel::kValuesInFrame)
        return std::unexpected(out_of_stack(module.routines[index]));
      plan.routines[index] = RoutinePlan(
          module.routines[index], module.on_stack_limit,
          spill_level == SpillLevel::kNone ? SpillLevel::kSlotsInFrame : SpillLevel::kValuesInFrame);
    }
  }
}

}  // namespace sonde::codegen

#include "runtime/process/busy_children.h"

#include <algorithm>

#include <unistd.h>
#include "host/kernel/processes.h"

namespace sonde::runtime {
namespace {

bool sees_work(const artifact::Program& program) {
  const artifact::HookTraits& hook = traits(program.hook);
  return !program.is_internal && program.hook != artifact::Hook::kInterval &&
         (hook.filters_by_process || hook.is(artifact::Mechanism::kUprobe) ||
          hook.is(artifact::Mechanism::kSampling));
}

}  // namespace

BusyChildren::BusyChildren(const RunContext& context)
    : context_(context),
      is_open_(context.options.pid != 0 && !context.options.follow && context.options.warnings &&
               std::ranges::any_of(context.artifact.programs, sees_work)) {
  if (!is_open_) return;
  before_ = measure();
  if (before_.has_descendants && before_.of_descendants >= before_.own) warn();
}

void BusyChildren::check_again() {
  if (!is_open_) return;
  const Work after = measure();
  if (after.own >= before_.own && after.of_descendants > before_.of_descendants + (after.own - before_.own))
    warn();
}

BusyChildren::Work BusyChildren::measure() const {
  Work work;
  for (const pid_t pid : host::process_tree(context_.options.pid)) {
    // A shell that is traced from within has sonde among its children.
    if (pid == getpid()) continue;
    const host::CpuTicks ticks = host::cpu_ticks_of(pid);
    const bool is_root = pid == context_.options.pid;
    (is_root ? work.own : work.of_descendants) += ticks.own;
    work.of_descendants += ticks.of_reaped;
    work.has_descendants |= !is_root;
  }
  return work;
}

void BusyChildren::warn() {
  is_open_ = false;
  context_.console.warning(
      "children-untraced"_tag, 0,
      {.message = fmt::format("the children of process {} seem to do its work, and -p does not trace them",
                              context_.options.pid),
       .help = "add --follow"});
}

}  // namespace sonde::runtime

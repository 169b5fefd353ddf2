#include "lower/context/safety.h"

#include <linux/bpf.h>

#include <algorithm>
#include <map>
#include <set>

#include "artifact/abi.h"
#include "artifact/hazards.h"
#include "host/sites/syscall_events.h"
#include "lower/context/task.h"
#include "lower/maps/map_plan.h"

namespace sonde::lower {
namespace {

using artifact::Hook;
using artifact::Site;

bool may_be_nested(Hook hook, const Site& site, bool is_portable) {
  // On another kernel, a wildcard may match other events of the same subsystem.
  const bool may_gain_sites = is_portable && site.from_wildcard && hook == Hook::kTracepoint &&
                              site.target != artifact::kSyscallSubsystem;
  return may_gain_sites || may_run_in_helper(hook, site);
}

bool has_lru_map(const Unit& unit) {
  return std::ranges::any_of(unit.inference.maps(), [](const auto& each) { return evicts(each.second); });
}

void collect_helpers(const mir::Module& module, uint32_t routine, std::set<uint32_t>& seen,
                     std::vector<const mir::Instruction*>& helpers) {
  if (!seen.insert(routine).second) return;
  for (const mir::Function& function : module.routines[routine].functions) {
    for (const mir::Block& block : function.blocks) {
      for (const mir::Instruction& each : block.instructions) {
        if (each.op == mir::Op::kHelper) helpers.push_back(&each);
        if (each.op == mir::Op::kCall) collect_helpers(module, each.immediate, seen, helpers);
      }
    }
  }
}

bool is_safe(const artifact::HelperTraits* helper, const artifact::Program& program,
             const artifact::Artifact& artifact) {
  if (helper == nullptr || (helper->may_sleep && !program.sleepable)) return false;
  // sonde's own programs on the scheduler only look for storage, and never create it.
  const Site& site = artifact.sites[program.sites.front()];
  const bool only_looks = program.is_internal && !site.name.starts_with("span:");
  return !helper->may_allocate || only_looks || !may_have_interrupts_off(program.hook, site);
}

// Linux 7.3 keeps a program on a system call's event only from running inside itself.
bool excludes_its_like(const providers::Group& group) {
  const artifact::HookTraits& hook = traits(group.context.hook);
  const auto is_system_call = [&](const Site& site) {
    return hook.is(artifact::Mechanism::kTracepoint) && site.target == sites::kSyscallSubsystem;
  };
  return hook.excludes_its_like && std::ranges::none_of(group.sites, is_system_call);
}

}  // namespace

Nesting nesting_of(const std::vector<const providers::Group*>& groups, bool is_portable) {
  size_t programs = 0;
  bool has_nested = false;
  bool all_exclude_each_other = true;
  for (const providers::Group* group : groups) {
    const artifact::HookTraits& hook = traits(group->context.hook);
    if (hook.runs_once) continue;
    // A span has two programs, and sonde adds one on a raw tracepoint to clean up after it.
    const bool is_span = group->span_kind != providers::SpanKind::kNone;
    programs += is_span ? 2 : 1;
    all_exclude_each_other &= excludes_its_like(*group) && !is_span;
    has_nested |= std::ranges::any_of(
        group->sites, [&](const Site& site) { return may_be_nested(hook.hook, site, is_portable); });
  }
  if (!has_nested) return Nesting::kImpossible;
  // No program runs inside itself.
  return programs == 1 || all_exclude_each_other ? Nesting::kPreventedByKernel : Nesting::kPossible;
}

bool never_overlaps_itself(const Emitter& e) {
  using enum artifact::Mechanism;
  switch (e.hook().mechanism) {
    case kSampling:
    case kKprobe:
    case kSyscallTable:
    case kRawTracepoint:
    case kTrampoline:
      return true;
    case kTracepoint:
      // Its sites must all have the same guard: see excludes_its_like().
      return e.program().sites.size() == 1 && !e.first_site().from_wildcard;
    case kRuntime:
    case kUprobe:
    case kIterator:
      return false;
  }
  return false;
}

void guard_nesting(Emitter& e) {
  const bool is_nested = std::ranges::any_of(e.program().sites, [&](uint32_t site) {
    return may_be_nested(e.context->hook, e.unit.artifact.sites[site], e.is_portable());
  });
  if (!is_nested) return;
  const auto skipped = [&] { return e.unit.loss_counters({Cause::kReentered}, e.program().name, {}, {}); };
  if (e.unit.guards_nesting())
    e.routine().nesting_guard = {.map = e.unit.nesting_map(), .skipped = skipped()};

  // The runtime's own calls on maps hold locks too. The kernel keeps the other hooks out of those calls, and
  // fails an update that meets the same bucket's lock again.
  if (e.hook().excludes_its_like || (!has_lru_map(e.unit) && !is_part_of_locking(e.first_site()))) return;
  const Address caller = e.unit.map_caller();
  e.when(e.load(caller + offsetof(abi::MapCaller, calls)), [&] {
    e.when(e.equal(current_id(e, Id::kProcess), e.load(caller + offsetof(abi::MapCaller, pid))), [&] {
      e.atomic(mir::Op::kAtomicAdd, skipped(), 1);
      e.leave_probe();
    });
  });
}

void audit_helpers(Unit& unit) {
  std::map<std::string_view, artifact::Program*> programs;
  for (artifact::Program& program : unit.artifact.programs) programs[program.symbol] = &program;
  for (uint32_t routine = 0; routine < unit.module.routines.size(); ++routine) {
    if (!unit.module.routines[routine].hook) continue;
    artifact::Program& program = *programs.at(unit.module.routines[routine].functions.front().name);
    std::set<uint32_t> seen;
    std::vector<const mir::Instruction*> helpers;
    collect_helpers(unit.module, routine, seen, helpers);
    for (const mir::Instruction* call : helpers) {
      const artifact::HelperTraits* const helper = artifact::helper_traits(call->immediate);
      if (is_safe(helper, program, unit.artifact)) {
        program.copies_user_memory |= helper->copies_user_memory;
        continue;
      }
      unit.reporter
          .report(Severity::kError, "unsafe-probe"_tag, {},
                  fmt::format("sonde would call BPF helper {} in {}, where it is not known to be safe",
                              call->immediate, program.name))
          .help("this is a fault in sonde: please report it, with the script");
    }
  }
}

}  // namespace sonde::lower

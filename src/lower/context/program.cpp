#include "lower/context/program.h"

#include <linux/bpf.h>

#include <algorithm>
#include <cstddef>

#include "arch/arch.h"
#include "arch/syscalls.h"
#include "artifact/abi.h"
#include "lower/context/arguments.h"
#include "lower/context/cgroups.h"
#include "lower/context/safety.h"
#include "lower/context/sites.h"
#include "lower/context/task.h"

namespace sonde::lower {
namespace {

using artifact::Constant;
using artifact::Hook;

bool dispatches_syscalls(Hook hook) { return traits(hook).is(artifact::Mechanism::kSyscallTable); }

void dispatch_syscall(Emitter& e) {
  const auto row = static_cast<uint32_t>(
      std::count_if(e.unit.artifact.programs.begin(), e.unit.artifact.programs.begin() + e.program_index(),
                    [](const artifact::Program& earlier) { return dispatches_syscalls(earlier.hook); }));
  e.program().dispatch_row = row;
  const uint32_t table =
      e.unit.bpf_map({.name = abi::kSyscalls, .type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 4});
  uint32_t& entries = e.unit.module.maps[table].max_entries;
  entries = std::max(entries, (row + 1) * abi::kSyscallSlots);

  const providers::Argument number{.type = e.types.integer(8, false),
                                   .place = {.kind = providers::Place::Kind::kSyscallNumber}};
  const Word syscall = read_argument(e, number).word;
  e.leave_if(e.less(abi::kSyscallSlots - 1, syscall), 0);
  const mir::Builder::Scope scope(e);
  const Address key = e.word_slot("syscall", e.add(syscall, row * abi::kSyscallSlots));
  const Word entry = e.helper(BPF_FUNC_map_lookup_elem, {e.map(table), e.pointer_to(key)});
  e.leave_if(e.equal(entry, 0), 0);
  const Word site = e.load(Emitter::at(entry), 4);
  e.leave_if(e.equal(site, 0), 0);
  // 32-bit calls have other numbers, and the kernel's own events leave them out too.
  e.leave_if(e.bit_and(load_task_field(e, arch::kCompatSyscallField, 4), arch::kCompatSyscallBit), 0);
  const Address site_slot = e.make_site_slot();
  e.store(site_slot, e.subtract(site, 1));
}

// From Linux 6.13, a program with 64 bytes of stack gets one for each CPU in place of its thread's. A uprobe
// may be preempted or sleep, and the next thread there would overwrite it. A program with a tail call is
// exempt, even if the verifier removes that call as dead.
void keep_stack_of_thread(Emitter& e) {
  e.when(e.load(e.unit.runtime_word("__bt__never")), [&] { e.helper(BPF_FUNC_tail_call); });
}

// Its timers are all on one CPU, where no run interrupts another.
void claim_tick(Emitter& e) {
  const uint32_t map = e.unit.bpf_map({.name = abi::kTicks,
                                       .type = BPF_MAP_TYPE_ARRAY,
                                       .key_size = 4,
                                       .value_size = sizeof(abi::Ticks),
                                       .max_entries = 1});
  const mir::Builder::Scope scope(e);
  const Address key = e.word_slot("site", site_index(e));
  const Word row = e.helper(BPF_FUNC_map_lookup_elem, {e.map(map), e.pointer_to(key)});
  e.when(row, [&] {
    const Address ticks = Emitter::at(row);
    const Word period = e.load(ticks + offsetof(abi::Ticks, period));
    e.when(period, [&] {
      const Word elapsed =
          e.subtract(e.helper(BPF_FUNC_ktime_get_ns), e.load(ticks + offsetof(abi::Ticks, start)));
      const Word tick = e.binary(mir::Op::kDivide, elapsed, period);
      const Word next = e.add(e.load(ticks + offsetof(abi::Ticks, last)), 1);
      e.leave_if(e.less(tick, next), 0);
      e.store(ticks + offsetof(abi::Ticks, last), tick);
      e.atomic(mir::Op::kAtomicAdd, ticks + offsetof(abi::Ticks, skipped), e.subtract(tick, next));
    });
  });
}

// Calls `use` with the word of the bitmap that has the process's bit, and that bit.
void with_followed_bit(Emitter& e, Word pid, const std::function<void(Address, Word)>& use) {
  const uint32_t map = e.unit.bpf_map({.name = abi::kFollowed,
                                       .type = BPF_MAP_TYPE_ARRAY,
                                       .key_size = 4,
                                       .value_size = abi::kFollowedBytes,
                                       .max_entries = 1});
  const mir::Builder::Scope scope(e);
  const Word bitmap = e.helper(BPF_FUNC_map_lookup_elem, {e.map(map), e.pointer_to(e.word_slot("zero", 0))});
  e.when(bitmap, [&] {
    const Word offset = e.bit_and(e.opaque(e.shift_right(pid, 3)), abi::kFollowedBytes - 8);
    use(e.indexed(Emitter::at(bitmap), offset), e.shift_left(1, e.bit_and(pid, 63)));
  });
}

Word is_followed(Emitter& e, Word pid) {
  const Address followed = e.word_slot("followed", 0);
  with_followed_bit(e, pid, [&](Address word, Word bit) { e.store(followed, e.bit_and(e.load(word), bit)); });
  return e.load(followed);
}

// Outside a system call, the kernel has put -1 there.
Word current_syscall(Emitter& e) {
  const Word saved = e.helper(BPF_FUNC_task_pt_regs, {e.pure_helper(BPF_FUNC_get_current_task_btf)});
  return e.load(Emitter::at(saved, arch::kSyscallNumber), 4);
}

// Until its exec the command of -c is a fork of sonde, of which probes see only the execve itself. A sample
// there would still have sonde's stack.
void leave_if_before_exec(Emitter& e) {
  e.when(is_before_exec(e), [&] {
    const Word is_in_exec =
        e.hook().is(artifact::Mechanism::kSampling) || e.hook().is(artifact::Mechanism::kIterator)
            ? Word(0)
            : e.equal(current_syscall(e), arch::syscall_number_of_event("execve").value_or(0));
    e.when(e.equal(is_in_exec, 0), [&] { e.leave_probe(); });
  });
}

}  // namespace

Word is_before_exec(Emitter& e) {
  const Word child = e.late({.kind = Constant::Kind::kChildPid});
  const auto has_not_execed = [&] {
    // An exec raises the first, once the task has its new name.
    const Word execs = load_task_field(e, "self_exec_id");
    return e.equal(execs, load_task_field(e, "parent_exec_id"));
  };
  return e.choose(e.equal(current_id(e, Id::kProcess), child), has_not_execed, [] { return Word(0); });
}

void enter_program(Emitter& e) {
  if (!e.hook().is(artifact::Mechanism::kRuntime)) {
    e.when(e.equal(e.load(e.unit.state(offsetof(abi::State, running))), 0), [&] { e.leave_probe(); });
  }
  enter_program_at_any_time(e);
}

void enter_program_at_any_time(Emitter& e) {
  guard_nesting(e);
  if (e.is_in_uprobe()) keep_stack_of_thread(e);
  if (dispatches_syscalls(e.context->hook)) dispatch_syscall(e);
  if (e.has_hook(Hook::kInterval)) claim_tick(e);
  // The kernel ends an iteration with one more call, which has no object.
  if (e.hook().is(artifact::Mechanism::kIterator)) e.leave_if(e.equal(iterated_object(e), 0), 0);
}

void filter_process(Emitter& e) {
  if (!e.hook().filters_by_process) return;
  // An iterator runs in sonde, so the process is that of its object, if that has one.
  const bool is_iterator = e.has_hook(Hook::kIterator);
  if (is_iterator && !visits_tasks(e)) return;
  const auto process = [&] {
    return is_iterator ? process_id_of(e, e.scalar(task_at_hand(e))) : current_id(e, Id::kProcess);
  };
  const Options& options = e.unit.settings.options;
  if (options.portable || (options.pid != 0 && !options.follow)) {
    const Word target = e.late({.kind = Constant::Kind::kTargetPid});
    e.when(target, [&] { e.when(e.not_equal(process(), target), [&] { e.leave_probe(); }); });
  }
  if (options.may_choose_cgroup()) {
    const Word cgroup = e.late({.kind = Constant::Kind::kTracedCgroup});
    e.when(cgroup, [&] { e.when(e.equal(is_under_cgroup(e, cgroup), 0), [&] { e.leave_probe(); }); });
  }
  if (options.may_follow()) {
    e.when(e.late({.kind = Constant::Kind::kFollowing}), [&] {
      e.when(e.equal(is_followed(e, process()), 0), [&] { e.leave_probe(); });
      if (options.portable || options.command) leave_if_before_exec(e);
    });
  }
}

void add_internal_program(Unit& unit, Hook hook, const std::string& event,
                          const std::function<void(Emitter&)>& build) {
  const providers::Context context{.hook = hook, .family = "rawtracepoint"};
  const std::string name = "rawtracepoint:vmlinux:" + event;
  Emitter e(unit, context, {{.name = name, .symbol = event}}, name, {});
  e.program().is_internal = true;
  build(e);
  e.finish_program();
}

void add_internal_programs(Unit& unit, const std::string& event, size_t maps,
                           const std::function<void(Emitter&, size_t)>& build) {
  constexpr size_t kMapsInEach = 48;
  for (size_t first = 0; first < maps; first += kMapsInEach) {
    add_internal_program(unit, Hook::kRawTracepoint, event, [&](Emitter& e) {
      for (size_t index = first; index < std::min(first + kMapsInEach, maps); ++index) build(e, index);
    });
  }
}

// A fork by any other process clears the bit, so a process id that comes round again is not followed.
void add_follow_program(Unit& unit) {
  add_internal_program(unit, Hook::kRawTracepoint, "sched_process_fork", [](Emitter& e) {
    e.program().only_for_follow = true;
    const Word child = process_id_of(e, e.load(Emitter::at(e.context_pointer(), 8)));
    e.leave_if(e.equal(child, 0), 0);
    const Word parent_is_followed = is_followed(e, current_id(e, Id::kProcess));
    with_followed_bit(e, child, [&](Address word, Word bit) {
      e.when(
          parent_is_followed, [&] { e.atomic(mir::Op::kAtomicOr, word, bit); },
          [&] { e.atomic(mir::Op::kAtomicAnd, word, e.bit_xor(bit, -1)); });
    });
  });
}

Word epoch(Emitter& e) { return e.load(e.unit.state(offsetof(abi::State, epoch))); }

}  // namespace sonde::lower

#include "lower/stacks/walk.h"

#include <linux/bpf.h>

#include <cerrno>

#include "arch/arch.h"
#include "host/host.h"
#include "lower/context/moves.h"
#include "lower/context/open_calls.h"
#include "lower/stacks/subject.h"
#include "lower/values/fields.h"

namespace sonde::lower {
namespace {

using Rule = abi::UnwindRule;
using State = WalkState;

void end_as(const Walk& walk, State::Ending ending) {
  walk.set(&State::ending, ending + 0);
  walk.e.leave(0);
}

// A word of the stack, or the end of the walk. A read costs as much as copying a few kilobytes, so it takes
// the whole block, in which the next frames are likely to be.
Word stack_word(const Walk& walk, Word address) {
  Emitter& s = walk.e;
  constexpr uint64_t kSize = State::kBlockSize;
  const Word block = s.bit_and(address, ~(kSize - 1));
  s.when(s.not_equal(s.bit_or(block, 1), walk[&State::block_address]), [&] {
    walk.set(&State::block_address, s.bit_or(block, 1));
    s.when(walk.read(walk.at(&State::block), kSize, block), [&] { end_as(walk, State::kCut); });
  });
  const Word word = s.load(s.indexed(walk.at(&State::block), s.bit_and(s.opaque(address), kSize - 1)));
  return s.bit_and(word, walk[&State::word_mask]);
}

void step_through_signal(const Walk& walk) {
  Emitter& s = walk.e;
  const Word context = walk[&State::sp];
  walk.set(&State::fp, walk.read_word(s.add(context, arch::kSignalFramePointer)));
  walk.set(&State::sp, walk.read_word(s.add(context, arch::kSignalStackPointer)));
  walk.set(&State::pc, walk.read_word(s.add(context, arch::kSignalInstructionPointer)));
  if (arch::kLinkRegister) {
    walk.set(&State::link,
             s.bit_and(walk.read_word(s.add(context, arch::kSignalLinkRegister)), walk[&State::word_mask]));
  }
  walk.set(&State::call_size, 0);
  s.when(s.equal(walk[&State::pc], 0), [&] { end_as(walk, State::kCut); });
  s.leave(0);
}

Word in_bytes(const Walk& walk, Word words) { return walk.e.multiply(words, walk[&State::word_size]); }

Word saved_in(Emitter& s, Word rule) {
  return s.bit_and(s.shift_right(rule, Rule::kSavedShift), Rule::kSavedMask);
}

// These two restore the frame pointer and give the return address, once `sp` is the frame address.
Word pop_frame(const Walk& walk, Word rule) {
  Emitter& s = walk.e;
  const Word saved = saved_in(s, rule);
  s.when(saved, [&] {
    walk.set(&State::fp, stack_word(walk, s.subtract(walk[&State::sp], in_bytes(walk, saved))));
  });
  return stack_word(walk, s.subtract(walk[&State::sp], walk[&State::word_size]));
}

Word restore_link(const Walk& walk, Word rule) {
  Emitter& s = walk.e;
  const Word saved = saved_in(s, rule);
  s.when(
      saved,
      [&] {
        const Word above_base = s.subtract(s.add(s.shift_right(rule, Rule::kAmountShift), 1), saved);
        const Word words = s.select(s.bit_and(rule, Rule::kSavedFromBase), above_base, saved);
        walk.set(&State::index, s.subtract(walk[&State::sp], in_bytes(walk, words)));
        s.when(s.bit_and(rule, Rule::kSavedPair), [&] {
          walk.set(&State::fp, stack_word(walk, s.subtract(walk[&State::index], sizeof(uint64_t))));
        });
        walk.set(&State::link, stack_word(walk, walk[&State::index]));
      },
      [&] { s.when(walk[&State::call_size], [&] { end_as(walk, State::kCut); }); });
  return walk[&State::link];
}

Word rule_to_follow(const Walk& walk) {
  Emitter& s = walk.e;
  const Word rule = walk[&State::rule];
  if (!arch::kLinkRegister) return rule;
  walk.set(&State::has_guessed,
           s.bit_or(walk[&State::has_guessed], s.equal(s.bit_and(rule, Rule::kKindMask), Rule::kGuess + 0)));
  return s.select(walk[&State::has_guessed], abi::kRuleWithFrame, rule);
}

void build_step(const Walk& walk) {
  Emitter& s = walk.e;
  const Word rule = rule_to_follow(walk);
  const Word kind = s.bit_and(rule, Rule::kKindMask);
  const Word amount = in_bytes(walk, s.shift_right(rule, Rule::kAmountShift));
  s.when(
      s.equal(kind, Rule::kStackPointer + 0), [&] { walk.set(&State::sp, s.add(walk[&State::sp], amount)); },
      [&] {
        s.when(s.equal(kind, Rule::kSignal + 0), [&] { step_through_signal(walk); });
        s.when(s.bit_or(s.equal(kind, Rule::kOutermost + 0), s.equal(walk[&State::fp], 0)),
               [&] { end_as(walk, State::kWhole); });
        walk.set(&State::sp, s.add(walk[&State::fp], amount));
        s.when(s.equal(kind, Rule::kRealigned + 0), [&] {
          walk.set(&State::sp, walk.read_word(s.subtract(walk[&State::fp], amount)));
          walk.set(&State::fp, walk.read_word(walk[&State::fp]));
        });
      });
  const Word caller = arch::kLinkRegister ? restore_link(walk, rule) : pop_frame(walk, rule);
  walk.set(&State::pc, caller);
  walk.set(&State::call_size, 1);
  s.when(s.equal(caller, 0), [&] { end_as(walk, State::kWhole); });
}

// The walk has left the frames of those whose stack pointer is lower.
void build_true_return(const Walk& walk) {
  Emitter& s = walk.e;
  s.repeat(kMostPendingReturns, [&](Word, uint32_t done) {
    const Word pending = walk[&State::returns];
    s.when(s.equal(pending, 0), [&] { s.jump(done); });
    const Word at_entry =
        s.subtract(walk[&State::sp], arch::kLinkRegister ? Word(0) : walk[&State::word_size]);
    s.when(s.binary(mir::Op::kLessEqual, at_entry, peek_field(s, pending, kPendingReturn, "stack")), [&] {
      walk.set(&State::pc, peek_field(s, pending, kPendingReturn, "orig_ret_vaddr"));
      s.leave(0);
    });
    walk.set(&State::returns, peek_field(s, pending, kPendingReturn, "next"));
  });
}

// A uprobe may run a little before or after the place that it stands for.
void correct_registers(Emitter& e, Address instruction_pointer, Address stack_pointer) {
  if (!runs_before_return(e) && !may_run_moved(e)) return;
  e.store(instruction_pointer, read_register(e, arch::kInstructionPointer));
  e.store(stack_pointer, read_register(e, arch::kStackPointer));
}

}  // namespace

Walk Walk::begin(Emitter& e) {
  const Walk walk(e, e.slot("walk", sizeof(State)), visits_tasks(e));
  e.keep_in_frame(walk.base_);
  e.program().sleepable |= walk.is_of_other_task_;
  e.zero(walk.base_, member_offset(&State::code_header));

  const Word registers = user_registers(e);
  const auto saved = [&](uint32_t offset, uint32_t size = 8) {
    return e.load(Emitter::at(registers, offset), size);
  };
  const uint32_t frame_pointer = arch::dwarf_register_offset(arch::kDwarfFramePointer).value_or(0);
  walk.set(&State::pc, saved(arch::kInstructionPointer));
  walk.set(&State::sp, saved(arch::kStackPointer));
  walk.set(&State::fp, saved(frame_pointer));
  const Word is_32_bit =
      e.equal(e.bit_and(saved(arch::kMode, 2), arch::kModeMaskOf32Bits), arch::kModeOf32Bits);
  walk.set(&State::word_size, e.select(is_32_bit, 4, 8));
  walk.set(&State::word_mask,
           e.select(e.equal(walk[&State::word_size], 4), UINT32_MAX, unsigned_address(e, UINT64_MAX)));
  if (arch::kLinkRegister)
    walk.set(&State::link, e.bit_and(saved(*arch::kLinkRegister), walk[&State::word_mask]));
  correct_registers(e, walk.at(&State::pc), walk.at(&State::sp));

  walk.set(&State::memory, e.scalar(load_field_of(e, task_at_hand(e), "mm")));
  // Reading another task takes its lock. Whoever is changing its mappings may be the very one that is stuck.
  if (walk.is_of_other_task_) {
    constexpr uint64_t kWriterHoldsOrWaits = 3;
    const Word lock = peek_field(e, walk[&State::memory], "struct mm_struct", "mmap_lock.count");
    walk.set(&State::is_locked, e.bit_and(lock, kWriterHoldsOrWaits));
  }
  if (!has_uprobes(e)) return walk;
  const Word probed = e.scalar(load_field_of(e, task_at_hand(e), "utask"));
  e.when(probed, [&] {
    walk.set(&State::returns, peek_field(e, probed, "struct uprobe_task", "return_instances"));
    e.when(walk[&State::returns], [&] {
      walk.set(&State::first_return, walk[&State::returns]);
      const Word area = peek_field(e, walk[&State::memory], "struct mm_struct", "uprobes_state.xol_area");
      walk.set(&State::trampoline,
               e.bit_and(peek_field(e, area, "struct xol_area", "vaddr"), walk[&State::word_mask]));
    });
  });
  return walk;
}

Word Walk::task() const { return task_ ? *task_ : task_at_hand(e); }

Word Walk::call(const std::string& name, void (*build)(const Walk&), Word argument) const {
  const uint32_t routine = e.unit.subroutine(name + (is_of_other_task_ ? "_of_task" : ""), [&](Emitter& s) {
    Walk inner(s, Emitter::at(s.argument(0)), is_of_other_task_);
    inner.argument_ = s.argument(1);
    if (is_of_other_task_) inner.task_ = s.argument(2);
    build(inner);
  });
  std::vector<Word> arguments{e.pointer_to(base_), argument};
  if (is_of_other_task_) arguments.push_back(task());
  return e.call(routine, arguments);
}

Word Walk::read(Address to, Word size, Word from) const {
  if (!is_of_other_task_) return e.helper(BPF_FUNC_probe_read_user, {e.pointer_to(to), size, from});
  return e.choose(
      (*this)[&State::is_locked], [] { return Word(-EBUSY); },
      [&] { return e.helper(BPF_FUNC_copy_from_user_task, {e.pointer_to(to), size, from, task(), 0}); });
}

Word Walk::read_word(Word from) const {
  const mir::Builder::Scope scope(e);
  const Address word = e.slot("word", 8);
  if (is_of_other_task_) e.store(word, 0);
  read(word, 8, from);
  return e.load(word);
}

void Walk::step() const {
  call("step", build_step);
  if (!has_uprobes(e)) return;
  e.when(e.equal((*this)[&State::pc], (*this)[&State::trampoline]),
         [&] { call("true_return", build_true_return); });
}

bool has_uprobes(Emitter& e) { return e.unit.host.kernel_field("struct task_struct", "utask").has_value(); }

Word user_registers(Emitter& e) { return e.helper(BPF_FUNC_task_pt_regs, {task_at_hand(e)}); }

void store_user_registers(Emitter& e, Address to) {
  e.helper(BPF_FUNC_probe_read_kernel, {e.pointer_to(to), arch::kRegisterWords * 8, user_registers(e)});
  correct_registers(e, to + arch::kInstructionPointer, to + arch::kStackPointer);
}

// The first stack lies at the top of the address space, whose size depends on how the kernel was built.
Word unsigned_address(Emitter& e, Word return_address) {
  if (!arch::kLinkRegister) return return_address;
  const Word memory = e.scalar(load_field_of(e, task_at_hand(e), "mm"));
  const Word top = peek_field(e, memory, "struct mm_struct", "start_stack");
  return e.bit_and(return_address, e.bit_or(top, (uint64_t{1} << 36) - 1));
}

Word mix(Emitter& e, Word hash, Word word) {
  const Word product = e.multiply(e.bit_xor(hash, word), abi::kMixer);
  return e.bit_xor(product, e.shift_right(product, 32));
}

void walk_frame_pointers(Emitter& e, Address first, uint32_t frames, bool starts_without_frame) {
  const mir::Builder::Scope scope(e);
  const Walk walk = Walk::begin(e);
  walk.set(&State::rule, starts_without_frame ? abi::kRuleWithoutFrame : abi::kRuleWithFrame);
  e.when(walk[&State::memory], [&] {
    e.loop(frames, [&](Word index) {
      e.store(e.indexed(first, e.multiply(e.at_most(index, frames - 1), 8)), walk[&State::pc]);
      walk.step();
      walk.set(&State::rule, abi::kRuleWithFrame);
      e.leave_if(walk[&State::ending], 1);
    });
  });
}

}  // namespace sonde::lower

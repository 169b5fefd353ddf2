#include "lower/stacks/walk.h"

#include <linux/bpf.h>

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
  walk.set(&State::call_size, 0);
  s.when(s.equal(walk[&State::pc], 0), [&] { end_as(walk, State::kCut); });
  s.leave(0);
}

void build_step(const Walk& walk) {
  Emitter& s = walk.e;
  const Word rule = walk[&State::rule];
  const Word kind = s.bit_and(rule, Rule::kKindMask);
  const auto in_bytes = [&](Word words) { return s.multiply(words, walk[&State::word_size]); };
  const Word amount = in_bytes(s.shift_right(s.extend(rule, 4, true), Rule::kAmountShift, true));
  s.when(
      s.equal(kind, Rule::kStackPointer + 0), [&] { walk.set(&State::sp, s.add(walk[&State::sp], amount)); },
      [&] {
        s.when(s.equal(kind, Rule::kSignal + 0), [&] { step_through_signal(walk); });
        s.when(s.bit_or(s.equal(kind, Rule::kOutermost + 0), s.equal(walk[&State::fp], 0)),
               [&] { end_as(walk, State::kWhole); });
        walk.set(&State::sp, s.add(walk[&State::fp], amount));
        s.when(s.equal(kind, Rule::kRealigned + 0), [&] {
          walk.set(&State::sp, walk.read_word(walk[&State::sp]));
          walk.set(&State::fp, walk.read_word(walk[&State::fp]));
        });
      });
  const Word saved = s.bit_and(s.shift_right(rule, Rule::kSavedShift), Rule::kSavedMask);
  s.when(saved,
         [&] { walk.set(&State::fp, stack_word(walk, s.subtract(walk[&State::sp], in_bytes(saved)))); });
  const Word caller = stack_word(walk, s.subtract(walk[&State::sp], walk[&State::word_size]));
  walk.set(&State::pc, caller);
  walk.set(&State::call_size, 1);
  s.when(s.equal(caller, 0), [&] { end_as(walk, State::kWhole); });
}

void build_true_return(const Walk& walk) {
  Emitter& s = walk.e;
  s.repeat(kMostPendingReturns, [&](Word, uint32_t done) {
    const Word pending = walk[&State::returns];
    s.when(s.equal(pending, 0), [&] { s.jump(done); });
    s.when(s.equal(peek_field(s, pending, kPendingReturn, "stack"),
                   s.subtract(walk[&State::sp], walk[&State::word_size])),
           [&] {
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
  e.zero(walk.base_, offset_of(&State::code_header));

  const Word registers = user_registers(e);
  const auto saved = [&](uint32_t offset, uint32_t size = 8) {
    return e.load(Emitter::at(registers, offset), size);
  };
  const uint32_t frame_pointer = arch::dwarf_register_offset(arch::kDwarfFramePointer).value_or(0);
  walk.set(&State::pc, saved(arch::kInstructionPointer));
  walk.set(&State::sp, saved(arch::kStackPointer));
  walk.set(&State::fp, saved(frame_pointer));
  const Word is_32_bit = e.equal(saved(arch::kMode, 2), arch::kModeOf32Bits);
  walk.set(&State::word_size, e.select(is_32_bit, 4, 8));
  walk.set(&State::word_mask, e.select(e.equal(walk[&State::word_size], 4), UINT32_MAX, UINT64_MAX));
  correct_registers(e, walk.at(&State::pc), walk.at(&State::sp));

  walk.set(&State::memory, e.scalar(load_field_of(e, task_at_hand(e), "mm")));
  if (!has_uprobes(e)) return walk;
  const Word probed = e.scalar(load_field_of(e, task_at_hand(e), "utask"));
  e.when(probed, [&] {
    walk.set(&State::returns, peek_field(e, probed, "struct uprobe_task", "return_instances"));
    e.when(walk[&State::returns], [&] {
      walk.set(&State::first_return, walk[&State::returns]);
      const Word area = peek_field(e, walk[&State::memory], "struct mm_struct", "uprobes_state.xol_area");
      walk.set(&State::trampoline, peek_field(e, area, "struct xol_area", "vaddr"));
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
  return e.helper(BPF_FUNC_copy_from_user_task, {e.pointer_to(to), size, from, task(), 0});
}

Word Walk::read_word(Word from) const {
  const mir::Builder::Scope scope(e);
  const Address word = e.slot("word", 8);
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

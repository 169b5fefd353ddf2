// A walk goes up the native frames until it ends or comes to CPython's. There it pauses to collect Python's
// frames, and then goes on, putting them in the places of the native frames that run them. So a process
// without Python pays nothing for it. symbols/unwind.cpp does the same with a copy of the stack.

#include "lower/stacks/unwind.h"

#include <cstddef>

#include "arch/arch.h"
#include "arch/syscalls.h"
#include "lower/context/moves.h"
#include "lower/stacks/copies.h"
#include "lower/stacks/python.h"
#include "lower/stacks/rules.h"
#include "lower/stacks/subject.h"
#include "lower/values/events.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using Rule = abi::UnwindRule;
using State = WalkState;

constexpr uint32_t kSample = sizeof(abi::RecordHeader);
constexpr uint32_t kPythonWords = kSample + sizeof(abi::StackSample);
// Most native frames of the interpreter are left out, so a walk takes more turns than it gives frames.
constexpr uint32_t kTurnsForFrame = 16;
constexpr uint32_t kSpareTurns = 256;

class Unwinder {
 public:
  Unwinder(Emitter& e, const UnwindRequest& request, Address result)
      : e_(e),
        request_(request),
        limit_(request.type->count),
        result_(result),
        frames_(result + sizeof(abi::Image)),
        walk_(Walk::begin(e)),
        piece_(make_piece_slot(e)),
        // Each frame may begin a call from C, and one frame too many shows that there are more.
        python_capacity_((2 * limit_) + 2),
        record_(e.slot("sample", kPythonWords + (python_capacity_ * 8))) {
    e.keep_in_frame(record_);
  }

  void build() {
    store_image_at_hand(e_, result_);
    walk_.set(&State::image_time, e_.load(result_ + offsetof(abi::Image, time)));
    // A library that takes the place of another mostly changes the number of executable pages, which tells
    // sooner than the runtime does.
    const Word pages = peek_field(e_, walk_[&State::memory], "struct mm_struct", "exec_vm");
    with_cache(e_, [&](Address cache) {
      const Word epoch = e_.load(cache + offsetof(abi::UnwindCache, epoch));
      walk_.set(&State::space, mix(e_, mix(e_, walk_[&State::image_time], pages), epoch));
    });
    e_.repeat(2, [&](Word round, uint32_t done) {
      e_.loop((limit_ * kTurnsForFrame) + kSpareTurns, [&](Word) { take_turn(); });
      e_.when(round, [&] { e_.jump(done); });
      e_.when(e_.bit_or(has_ended(State::kWhole), has_ended(State::kFull)), [&] { e_.jump(done); });
      collect_python_frames(walk_, result_, record_ + kPythonWords, python_capacity_, piece_);
      walk_.set(&State::has_sought_python, 1);
      if (request_.is_python_only) end_native_walk();
    });
    e_.when(has_ended(State::kNeedsCopy), [&] { send_copy(); }, [&] { mark_if_cut(); });
  }

 private:
  Word has_ended(State::Ending ending) { return e_.equal(walk_[&State::ending], ending + 0); }

  void end_as(State::Ending ending) {
    walk_.set(&State::ending, ending + 0);
    e_.leave(0);
  }

  Address frame_at(Word index) { return e_.indexed(frames_, e_.multiply(e_.at_most(index, limit_ - 1), 8)); }

  void add(Word word) {
    const Word count = walk_[&State::count];
    const auto stop = [&] {
      walk_.set(&State::ending, State::kFull + 0);
      e_.leave(1);
    };
    if (request_.marks_limit) e_.when(e_.equal(count, limit_), stop);
    e_.store(frame_at(count), word);
    walk_.set(&State::count, e_.add(count, 1));
    if (!request_.marks_limit) e_.when(e_.equal(count, limit_ - 1), stop);
    e_.leave(0);
  }

  Word has_more_python() { return e_.less(walk_[&State::python_next], walk_[&State::python_count]); }

  Word next_python_word() {
    const Word index = e_.at_most(walk_[&State::python_next], python_capacity_ - 1);
    return e_.load(e_.indexed(record_ + kPythonWords, e_.multiply(index, 8)));
  }

  void pass_python_word() { walk_.set(&State::python_next, e_.add(walk_[&State::python_next], 1)); }

  // Each turn adds one word at most. Those of Python that have found no native frame come last.
  void take_turn() {
    const Address word = walk_.at(&State::word);
    const uint32_t adding = e_.new_block("add");
    e_.when(e_.bit_or(walk_[&State::is_in_python], walk_[&State::ending]), [&] {
      e_.when(has_more_python(), [&] {
        e_.store(word, next_python_word());
        e_.when(e_.is_negative(e_.load(word)), [&] {
          pass_python_word();
          e_.jump(adding);
        });
        e_.when(walk_[&State::ending], [&] {
          pass_python_word();
          e_.leave(0);
        });
      });
      e_.leave_if(walk_[&State::ending], 1);
      walk_.set(&State::is_in_python, 0);
    });
    take_native_frame();
    e_.jump(adding);
    e_.move_to(adding);
    add(e_.load(word));
  }

  // Leaves the turn unless the frame is to be shown.
  void take_native_frame() {
    find_rule(walk_);
    const Word kind = e_.bit_and(walk_[&State::rule], Rule::kKindMask);
    e_.when(e_.equal(kind, Rule::kUnmapped + 0), [&] {
      // A thread of the kernel's has no user registers, and those in an exec are the old program's.
      walk_.set(&State::ending, e_.select(walk_[&State::call_size], State::kCut + 0, State::kWhole + 0));
      e_.leave(0);
    });
    e_.when(e_.equal(kind, Rule::kCopy + 0), [&] { end_as(State::kNeedsCopy); });
    e_.when(e_.equal(kind, Rule::kGuess + 0),
            [&] { e_.when(e_.equal(walk_[&State::call_size], 0), [&] { allow_for_clone(); }); });
    const auto has_flag = [&](uint32_t flag) { return e_.bit_and(walk_[&State::rule], flag); };
    e_.when(has_flag(Rule::kInInterpreter),
            [&] { e_.leave_if(e_.equal(walk_[&State::has_sought_python], 0), 1); });
    walk_.set(&State::word, walk_[&State::pc]);
    walk_.step();
    if (request_.is_python_only) return e_.leave(0);

    e_.when(has_flag(Rule::kInInterpreter), [&] {
      e_.when(has_more_python(), [&] {
        const Word host = next_python_word();
        const Word runs_them = e_.choose(
            host, [&] { return e_.less(host, walk_[&State::sp]); },
            [&] { return has_flag(Rule::kInEvaluation); });
        e_.when(runs_them, [&] {
          pass_python_word();
          walk_.set(&State::is_in_python, 1);
        });
        e_.leave_if(walk_[&State::python_next], 0);
      });
    });
  }

  void allow_for_clone() {
    const Word registers = user_registers(e_);
    const Word number = e_.load(Emitter::at(registers, arch::kSyscallNumber), 4);
    const Word is_parent = e_.load(Emitter::at(registers, arch::kResult));
    for (const std::string_view name : abi::kCloneCalls) {
      e_.when(e_.equal(number, arch::syscall_number_of_event(name).value_or(0)), [&] {
        walk_.set(&State::rule, e_.select(is_parent, abi::kRuleWithoutFrame, Rule::of(Rule::kOutermost)));
      });
    }
  }

  // Without Python, a copy may still bring in the table that leads to it.
  void end_native_walk() {
    e_.when(e_.bit_or(walk_[&State::python_count], e_.equal(has_ended(State::kNeedsCopy), 0)),
            [&] { walk_.set(&State::ending, State::kWhole + 0); });
  }

  void mark_if_cut() {
    const Word is_too_deep = request_.marks_limit ? has_ended(State::kFull) : Word(0);
    const Word is_cut = e_.bit_or(e_.bit_or(has_ended(State::kGoingOn), has_ended(State::kCut)), is_too_deep);
    e_.when(is_cut, [&] { e_.store(frame_at(walk_[&State::count]), abi::kCutMark); });
    e_.when(e_.bit_or(is_cut, walk_[&State::has_gap]), [&] { e_.count_loss(Cause::kStackCut); });
  }

  void send_copy() {
    const Address sample = record_ + kSample;
    const Address registers = sample + offsetof(abi::StackSample, registers);
    const Address id = sample + offsetof(abi::StackSample, id);
    e_.store(id, e_.add(e_.fetch_add(e_.unit.state(offsetof(abi::State, last_sample_id)), 1), 1));
    e_.store(sample + offsetof(abi::StackSample, size), 0);
    e_.copy(sample + offsetof(abi::StackSample, image), result_, sizeof(abi::Image));
    store_user_registers(e_, registers);
    send_stack(walk_, piece_, e_.bit_or(e_.load(id), abi::kSampleTag),
               e_.load(registers + arch::kStackPointer));

    Action action{.kind = Action::Kind::kStackSample};
    if (!request_.is_python_only) {
      action.arguments = {.kind = artifact::Layout::Kind::kUnwoundStack,
                          .size = request_.type->size,
                          .marks_cut = request_.marks_limit,
                          .count = limit_};
    }
    const Word words = e_.at_most(walk_[&State::python_count], python_capacity_);
    const Word is_lost =
        send_record(e_, std::move(action), record_, e_.add(e_.multiply(words, 8), kPythonWords));
    if (request_.is_python_only) return;
    zero_bytes(e_, frames_, limit_ * 8);
    e_.store(frames_, e_.select(is_lost, abi::kCutMark, e_.bit_or(e_.load(id), abi::kSampleTag)));
    if (e_.unit.inference.compares_unwound_stacks_live) e_.count_loss(Cause::kStackLate);
  }

  Emitter& e_;
  const UnwindRequest& request_;
  uint32_t limit_;
  Address result_;
  Address frames_;
  Walk walk_;
  Address piece_;
  uint32_t python_capacity_;
  Address record_;
};

}  // namespace

Value unwind_user_stack(Emitter& e, const UnwindRequest& request) {
  const Address result = make_slot(e, "stack", request.type);
  e.keep_in_frame(result);
  zero_bytes(e, result, request.type->size);
  allow_for_unwinding(e);
  e.when(load_field_of(e, task_at_hand(e), "mm"), [&] {
    const mir::Builder::Scope scope(e);
    Unwinder(e, request, result).build();
  });
  return memory_value(request.type, result);
}

}  // namespace sonde::lower

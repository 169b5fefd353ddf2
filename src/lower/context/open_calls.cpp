#include "lower/context/open_calls.h"

#include <linux/bpf.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "arch/arch.h"
#include "artifact/abi.h"
#include "lower/context/moves.h"
#include "lower/context/program.h"
#include "lower/context/task.h"
#include "lower/stacks/walk.h"
#include "lower/values/fields.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using abi::CallKey;
using abi::OpenCall;
using abi::WaypointCookie;
using artifact::Waypoint;

constexpr uint32_t kMostOpenCalls = 65536;
constexpr int64_t kTop = offsetof(OpenCall, top);
constexpr int64_t kHeading = offsetof(OpenCall, heading);

uint32_t table_of(Unit& unit, size_t program, uint32_t row_size = 0) {
  return unit.bpf_map({.name = fmt::format("{}{}", abi::kOpenCallsPrefix, program),
                       .type = BPF_MAP_TYPE_HASH,
                       .key_size = sizeof(CallKey),
                       .value_size = row_size,
                       .max_entries = kMostOpenCalls,
                       .flags = BPF_F_NO_PREALLOC});
}

// The waypoints of jumps are never moved, so what they read does not keep the entry from moving.
Word register_at_jump(Emitter& e, uint32_t offset) {
  return e.load(Emitter::at(e.context_where_attached(), offset));
}

Word cookie_field(Emitter& e, size_t offset, uint32_t size = 1) {
  return e.extend(e.shift_right(attach_cookie(e), offset * 8), size, false);
}
Word has_flag(Emitter& e, uint8_t flag) {
  return e.not_equal(e.bit_and(cookie_field(e, offsetof(WaypointCookie, flags)), flag), 0);
}
Word is_at(Emitter& e, Waypoint::Kind kind) {
  return e.equal(e.bit_and(cookie_field(e, offsetof(WaypointCookie, flags)), WaypointCookie::kKindMask),
                 std::to_underlying(kind));
}
Word cookie_number(Emitter& e) { return cookie_field(e, offsetof(WaypointCookie, number), 4); }

uint32_t word_size(const Emitter& e) {
  return e.first_site().is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
}

Word peek_user(Emitter& e, Word address) { return lower::peek_user(e, address, word_size(e)); }

Address process_key(Emitter& e) {
  const Address key = e.slot("call", sizeof(CallKey));
  e.zero(key, sizeof(CallKey));
  e.store(key + offsetof(CallKey, pid), id_in_initial_namespace(e, Id::kProcess), 4);
  return key;
}

// Go moves a stack when it grows, but a frame keeps its distance from the top. Assembly, C and older versions
// of Go use the goroutine's register for other things, so only one whose stack holds the frame is believed.
void place_in_goroutine(Emitter& e, Address key, Word frame) {
  const Address stack = e.slot("stack", sizeof(abi::GoStack));
  const auto try_goroutine = [&](Word goroutine) {
    e.helper(BPF_FUNC_probe_read_user, {e.pointer_to(stack), sizeof(abi::GoStack), goroutine});
    const Word high = e.load(stack + offsetof(abi::GoStack, high));
    const Word low = e.load(stack + offsetof(abi::GoStack, low));
    constexpr uint64_t kLargestStack = uint64_t{1} << 31;
    const Word is_inside = e.bit_and(e.less(low, frame), e.less(frame, high));
    e.when(e.bit_and(is_inside, e.less(e.subtract(high, low), kLargestStack)), [&] {
      e.store(key + offsetof(CallKey, goroutine), goroutine);
      e.store(key + offsetof(CallKey, frame), e.subtract(high, frame));
    });
  };
  try_goroutine(register_at_site(e, arch::kGoroutine));
  if (!arch::kGoroutineFromThreadPointer) return;
  e.when(e.equal(e.load(key + offsetof(CallKey, goroutine)), 0), [&] {
    try_goroutine(peek_user(
        e, e.add(load_task_field(e, arch::kThreadPointerField), *arch::kGoroutineFromThreadPointer)));
  });
}

Address frame_key(Emitter& e, Word frame) {
  const Address key = process_key(e);
  e.store(key + offsetof(CallKey, frame), frame);
  if (e.context->is_go && !e.first_site().is_32_bit) place_in_goroutine(e, key, frame);
  return key;
}

Word find(Emitter& e, uint32_t map, Address key) {
  return e.helper(BPF_FUNC_map_lookup_elem, {e.map(map), e.pointer_to(key)});
}
Word remove(Emitter& e, uint32_t map, Address key) {
  return e.helper(BPF_FUNC_map_delete_elem, {e.map(map), e.pointer_to(key)});
}
Word is_of_this_epoch(Emitter& e, Address head) {
  return e.equal(e.load(head + offsetof(OpenCall, epoch)), epoch(e));
}

Word is_same_call(Emitter& e, Address head, Word return_address) {
  const Word saved = e.load(head + offsetof(OpenCall, return_address));
  return e.bit_and(is_of_this_epoch(e, head), may_be_same_address(e, saved, return_address));
}

Word is_stopped(Emitter& e) { return e.equal(e.load(e.unit.state(offsetof(abi::State, running))), 0); }

// Whether the entry at hand is that of a tail call, a restart or another name of the frame's function.
Word continues_call(Emitter& e, Address head, Word return_address) {
  const Word heading = e.load(head + kHeading);
  const Word is_alias = e.equal(has_flag(e, WaypointCookie::kIsFirst), 0);
  const Word was_jumped_to = e.bit_or(e.less(e.subtract(heading, 1), OpenCall::kInTailCall),
                                      e.equal(heading, register_at_site(e, arch::kInstructionPointer)));
  return e.bit_and(is_same_call(e, head, return_address), e.bit_or(is_alias, was_jumped_to));
}

// Once the probes are stopped, their links may close in any order. So the counting is left to the runtime,
// which looks before it closes any.
void mark_as_gone(Emitter& e, Address head) {
  constexpr uint64_t kNoCallsAddress = 1;
  e.store(head + offsetof(OpenCall, return_address), kNoCallsAddress);
}

void count(Emitter& e, Cause cause, const std::string& probe, Word calls) {
  e.atomic(mir::Op::kAtomicAdd, e.unit.loss_counters({cause}, probe, {}, {}), calls);
}

// The frame is gone, and no return was seen for its calls.
void count_abandoned(Emitter& e, const std::string& probe, Address head) {
  e.when(is_of_this_epoch(e, head), [&] {
    const Word calls = e.add(e.load(head + kTop), 1);
    e.when(
        e.less(OpenCall::kInTailCall, e.load(head + kHeading)),
        [&] { count(e, Cause::kReturnUnseen, probe, calls); },
        [&] { count(e, Cause::kUnwound, probe, calls); });
  });
}

void count_frames(Emitter& e, uint32_t map, int64_t change) {
  const mir::Builder::Scope scope(e);
  const Word process = find(e, map, process_key(e));
  e.when(process, [&] { e.atomic(mir::Op::kAtomicAdd, Emitter::at(process, kTop), change); });
}

Word is_jump_taken(Emitter& e) {
  const Word flags = register_at_jump(e, arch::kFlags);
  Word row = 0;
  for (size_t i = 0; i < arch::kConditionBits.size(); ++i)
    row = e.bit_or(row, e.shift_left(e.bit_and(e.shift_right(flags, arch::kConditionBits[i]), 1), i));
  return e.bit_and(e.shift_right(cookie_number(e), row), 1);
}

Word computed_target(Emitter& e) {
  const auto value_of = [&](size_t field) {
    const Word word = cookie_field(e, field);
    const Word address = e.add(e.scalar(e.context_where_attached()), e.multiply(word, sizeof(uint64_t)));
    return e.select(e.equal(word, arch::Jump::kNoRegister), 0, peek(e, address, 8));
  };
  const Word base = value_of(offsetof(WaypointCookie, base));
  const Word index = value_of(offsetof(WaypointCookie, index));
  const Word sum = e.add(e.add(base, e.extend(cookie_number(e), 4, true)),
                         e.multiply(index, cookie_field(e, offsetof(WaypointCookie, scale))));
  const Word address = e.extend(sum, word_size(e), false);
  const Word target = e.choose(
      has_flag(e, WaypointCookie::kIsThroughMemory), [&] { return peek_user(e, address); },
      [&] { return address; });
  return e.select(e.less(OpenCall::kInTailCall, target), target, -1);
}

// A process that was forked during the trace returns from the calls that its parent had open.
Word has_inherited_calls(Emitter& e) {
  constexpr uint64_t kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC
  const Word is_forked = e.not_equal(e.bit_and(load_task_field(e, "flags", 4), kForkedWithoutExec), 0);
  const Word is_main =
      e.equal(id_in_initial_namespace(e, Id::kProcess), id_in_initial_namespace(e, Id::kThread));
  const Word is_new =
      e.less(e.load(e.unit.state(offsetof(abi::State, start_time))), load_task_field(e, "start_boottime"));
  return e.bit_and(e.bit_and(is_forked, is_main), is_new);
}

void remove_calls_of_process(Emitter& e, uint32_t map, const std::string& probe) {
  const mir::Builder::Scope scope(e);
  const Address key = process_key(e);
  const Word process = find(e, map, key);
  e.when(process, [&] {
    const Word frames = e.load(Emitter::at(process, kTop));
    const Word threads = load_task_field(e, "signal");
    const Word live = peek(e, e.add(e.scalar(threads), kernel_offset(e, "struct signal_struct", "live")), 4);
    e.when(e.equal(live, 0), [&] {
      // Of several threads that end at once, only one deletes the row.
      const Word is_mine = e.equal(remove(e, map, key), 0);
      e.when(e.bit_and(is_mine, e.not_equal(frames, 0)), [&] {
        e.walk_rows(map, [&](Word other, Word row) {
          const Word pid = e.load(Emitter::at(other, offsetof(CallKey, pid)), 4);
          e.leave_if(e.not_equal(pid, e.load(key + offsetof(CallKey, pid), 4)), 0);
          e.when(e.equal(e.load(Emitter::at(other, offsetof(CallKey, level)), 4), 0),
                 [&] { count_abandoned(e, probe, Emitter::at(row)); });
          remove(e, map, Emitter::at(other));
        });
      });
    });
  });
}

}  // namespace

OpenCalls::OpenCalls(Emitter& entry, Emitter& exit, uint32_t row_size)
    : entry_(entry),
      exit_(exit),
      row_size_(row_size),
      map_(table_of(exit.unit, exit.program_index(), row_size)) {
  entry.program().uses_waypoints = exit.program().uses_waypoints = true;
}

void OpenCalls::build_jumps() {
  Emitter& e = entry_;
  e.when(e.equal(is_at(e, Waypoint::Kind::kEntry), 0), [&] {
    const mir::Builder::Scope scope(e);
    const Word head = find(e, map_, frame_key(e, register_at_jump(e, arch::kStackPointer)));
    e.when(e.equal(head, 0), [&] { e.leave_probe(); });
    const Address heading = Emitter::at(head, kHeading);
    e.when(
        is_at(e, Waypoint::Kind::kComputedJump), [&] { e.store(heading, computed_target(e)); },
        [&] {
          e.when(is_jump_taken(e), [&] {
            e.store(heading, e.select(is_at(e, Waypoint::Kind::kRestart), OpenCall::kRestarting,
                                      OpenCall::kInTailCall));
          });
        });
    e.leave_probe();
  });
  e.when(is_stopped(e), [&] {
    const mir::Builder::Scope scope(e);
    const Word frame = register_at_site(e, arch::kStackPointer);
    const Word head = find(e, map_, frame_key(e, frame));
    e.when(head, [&] {
      e.when(e.equal(continues_call(e, Emitter::at(head), return_address_of(e, frame)), 0),
             [&] { mark_as_gone(e, Emitter::at(head)); });
    });
    e.leave_probe();
  });
}

void OpenCalls::build_push(Address row, const std::function<void(Word site, Word is_tail_call)>& on_entry) {
  Emitter& e = entry_;
  const std::string& probe = exit_.program().name;
  const Word frame = register_at_site(e, arch::kStackPointer);
  const Address key = frame_key(e, frame);
  const Word return_address = return_address_of(e, frame);
  e.store(row + offsetof(OpenCall, site), cookie_number(e));
  e.store(row + offsetof(OpenCall, return_address), return_address);
  e.store(row + offsetof(OpenCall, epoch), epoch(e));
  e.store(row + offsetof(OpenCall, pid), current_id(e, Id::kProcess));
  e.store(row + kTop, 0);
  e.store(row + kHeading, 0);
  const auto insert = [&](Address where, uint64_t flags) {
    e.store(row + offsetof(OpenCall, start), e.helper(BPF_FUNC_ktime_get_ns));
    return e.helper(BPF_FUNC_map_update_elem, {e.map(map_), e.pointer_to(where), e.pointer_to(row), flags});
  };

  const Word found = find(e, map_, key);
  if (on_entry) {
    const auto if_found = [&](const mir::Builder::Computation& test) {
      return e.choose(found, test, [] { return Word(0); });
    };
    const Word continues = if_found([&] { return continues_call(e, Emitter::at(found), return_address); });
    const Word restarts =
        if_found([&] { return e.equal(e.load(Emitter::at(found, kHeading)), OpenCall::kRestarting); });
    e.when(e.equal(e.bit_and(continues, restarts), 0), [&] { on_entry(cookie_number(e), continues); });
  }
  e.when(found, [&] {
    const Address head = Emitter::at(found);
    const Word heading = e.load(head + kHeading);
    e.when(continues_call(e, head, return_address), [&] {
      e.when(has_flag(e, WaypointCookie::kIsLast), [&] { e.store(head + kHeading, 0); });
      e.when(e.equal(heading, OpenCall::kRestarting), [&] { e.leave_probe(); });
      const Word level = e.add(e.load(head + kTop), 1);
      e.store(key + offsetof(CallKey, level), level, 4);
      const Word failed = e.choose(
          e.less(level, abi::kMostCallsInFrame), [&] { return insert(key, BPF_ANY); },
          [] { return Word(1); });
      e.when(failed, [&] { count(e, Cause::kReturnUnseen, probe, 1); }, [&] { e.store(head + kTop, level); });
      // This row may outlive its frame, so the process's rows must be searched when it ends.
      count_frames(e, map_, 1);
      e.leave_probe();
    });
    count_abandoned(e, probe, head);
    e.store(row + offsetof(OpenCall, start), e.helper(BPF_FUNC_ktime_get_ns));
    copy_bytes(e, head, row, row_size_);
    e.leave_probe();
  });

  const Address process = process_key(e);
  e.when(e.equal(find(e, map_, process), 0), [&] { insert(process, BPF_NOEXIST); });
  count_frames(e, map_, 1);
  e.when(insert(key, BPF_ANY), [&] {
    count_frames(e, map_, -1);
    count(e, Cause::kReturnUnseen, probe, 1);
  });
}

void OpenCalls::build_pop(Address row, WithoutEntry without_entry) {
  const bool is_span = without_entry == WithoutEntry::kCount;
  Emitter& e = exit_;
  const std::string& probe = e.program().name;
  const mir::Builder::Scope scope(e);
  const Word frame = e.subtract(read_register(e, arch::kStackPointer), return_address_size(e));
  // A handler of exceptions may jump there too, but its own calls have overwritten the return address by
  // then.
  e.when(is_at(e, Waypoint::Kind::kAfterCall), [&] {
    e.when(e.not_equal(return_address_of(e, frame), register_at_site(e, arch::kInstructionPointer)),
           [&] { e.leave_probe(); });
  });
  const Address key = frame_key(e, frame);
  const auto close_frame = [&] {
    e.store(key + offsetof(CallKey, level), 0, 4);
    e.when(e.equal(remove(e, map_, key), 0), [&] { count_frames(e, map_, -1); });
  };

  // Without a row, the call began before the trace, or is that of another function with the same last code.
  const auto without_row = [&] {
    if (without_entry == WithoutEntry::kIgnore) return e.leave_probe();
    const Word is_own =
        e.bit_and(is_at(e, Waypoint::Kind::kOwnReturn), has_flag(e, WaypointCookie::kIsFirst));
    e.when(e.bit_or(e.equal(is_own, 0), is_stopped(e)), [&] { e.leave_probe(); });
    e.when(e.equal(has_inherited_calls(e), 0), [&] { e.leave_probe(); });
    e.store(row + offsetof(OpenCall, site), cookie_number(e));
    if (!is_span) return zero_bytes(e, row + sizeof(OpenCall), row_size_ - sizeof(OpenCall));
    count(e, Cause::kUnpairedSpan, probe, 1);
    e.leave_probe();
  };
  const Word found = find(e, map_, key);
  const Address head = Emitter::at(found);
  const auto take_tail_call = [&](Word top) {
    e.store(key + offsetof(CallKey, level), top, 4);
    const Word inner = find(e, map_, key);
    e.when(e.equal(inner, 0), [&] { e.leave_probe(); });
    copy_bytes(e, row, Emitter::at(inner), row_size_);
    remove(e, map_, key);
    e.store(head + kTop, e.subtract(top, 1));
    e.when(has_flag(e, WaypointCookie::kIsLast), [&] {
      count(e, Cause::kReturnUnseen, probe, e.select(is_stopped(e), 0, top));
      close_frame();
    });
  };
  const auto with_entry = [&] {
    e.when(e.equal(is_same_call(e, head, read_register(e, arch::kInstructionPointer)), 0), [&] {
      e.when(is_stopped(e), [&] { e.leave_probe(); });
      if (is_span) count(e, Cause::kUnpairedSpan, probe, e.equal(is_of_this_epoch(e, head), 0));
      count_abandoned(e, probe, head);
      close_frame();
      e.leave_probe();
    });
    const Word top = e.load(head + kTop);
    e.when(
        top, [&] { take_tail_call(top); },
        [&] {
          copy_bytes(e, row, head, row_size_);
          close_frame();
        });
  };
  e.when(found, with_entry, without_row);
  e.when(is_stopped(e), [&] { e.leave_probe(); });
  e.store(*e.site_slot(), e.load(row + offsetof(OpenCall, site)));
}

void add_open_calls_exit_program(Unit& unit) {
  std::vector<size_t> programs;
  for (size_t i = 0; i < unit.artifact.programs.size(); ++i) {
    if (unit.artifact.programs[i].uses_waypoints && !unit.artifact.programs[i].is_internal)
      programs.push_back(i);
  }
  add_internal_programs(unit, "sched_process_exit", programs.size(), [&](Emitter& e, size_t index) {
    enter_program(e);
    const std::string probe = unit.artifact.programs[programs[index]].name;
    remove_calls_of_process(e, table_of(unit, programs[index]), probe);
  });
}

Word may_be_same_address(Emitter& e, Word saved, Word found) {
  const auto is_replaced = [&](Word address) {
    return e.equal(e.bit_and(address, arch::kSmallestPage - 1), 0);
  };
  return e.bit_or(e.equal(saved, found), e.bit_or(is_replaced(saved), is_replaced(found)));
}

uint32_t return_address_size(const Emitter& e) {
  return e.first_site().is_32_bit ? sizeof(uint32_t) : arch::kCallPushes;
}

Word return_address_of(Emitter& e, Word frame) {
  if (!arch::kLinkRegister) return peek_user(e, frame);
  return unsigned_address(e, register_at_site(e, *arch::kLinkRegister));
}

bool runs_before_return(const Emitter& e) { return e.context->uses_waypoints && e.hook().is_return; }

Word read_register(Emitter& e, uint32_t offset) {
  const Word saved = register_at_site(e, offset);
  if (!runs_before_return(e) || (offset != arch::kStackPointer && offset != arch::kInstructionPointer))
    return saved;
  return e.choose(
      e.bit_or(is_at(e, Waypoint::Kind::kKernelReturn), is_at(e, Waypoint::Kind::kAfterCall)),
      [&] { return saved; },
      [&] {
        const Word frame = register_at_site(e, arch::kStackPointer);
        return offset == arch::kStackPointer ? e.add(frame, return_address_size(e))
                                             : return_address_of(e, frame);
      });
}

}  // namespace sonde::lower

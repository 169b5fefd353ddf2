#include "lower/trees/tree_row.h"

#include <linux/bpf.h>

#include "arch/arch.h"
#include "artifact/abi.h"
#include "base/bytes.h"
#include "lower/context/arguments.h"
#include "lower/context/moves.h"
#include "lower/context/open_calls.h"
#include "lower/context/program.h"
#include "lower/context/task.h"
#include "lower/context/task_rows.h"

namespace sonde::lower {
namespace {

using abi::TreeCall;
using providers::SpanKind;

constexpr uint32_t kRowSize = sizeof(TreeState) + ((TreeRow::kLastIndex + 1) * sizeof(TreeCall));
// With the kernel's header, a row still fits eight pages.
static_assert(kRowSize < (8 * arch::kSmallestPage) - 256);
constexpr uint32_t kMostRows = 8192;
constexpr std::string_view kGoroutinePrefix = "go_tree_";
// A stack pointer that is further above a frame than this is taken to be on another stack.
constexpr uint64_t kLongestUnwinding = uint64_t{1} << 20;

struct GoroutineKey {
  uint64_t pid;  // in the initial namespace
  uint64_t goroutine;
};

uint32_t map_of(Unit& unit, Tree tree) {
  if (tree.is_of_goroutine) {
    return unit.bpf_map({.name = fmt::format("{}{}", kGoroutinePrefix, tree.number),
                         .type = BPF_MAP_TYPE_HASH,
                         .key_size = sizeof(GoroutineKey),
                         .value_size = kRowSize,
                         .max_entries = kMostRows,
                         .flags = BPF_F_NO_PREALLOC});
  }
  const uint32_t map = task_map(unit, fmt::format("tree_{}", tree.number), kRowSize, TaskRows::kHash);
  unit.module.maps[map].max_entries = kMostRows;
  return map;
}

Address goroutine_key(const CallSide& side) {
  Emitter& e = side.e;
  const Address key = e.slot("goroutine", sizeof(GoroutineKey));
  e.store(key + offsetof(GoroutineKey, pid), load_field_of(e, side.task(), "tgid", 4));
  e.store(key + offsetof(GoroutineKey, goroutine), side.goroutine());
  return key;
}

// As user space left it.
Word saved_register(const CallSide& side, uint32_t offset) {
  return side.e.load(Emitter::at(side.e.helper(BPF_FUNC_task_pt_regs, {side.task()}), offset));
}

Word has_flag(Emitter& e, Address call, uint16_t flag) {
  return e.not_equal(e.bit_and(e.load(call + kCallFlags, 2), flag), 0);
}

// Half of the address is enough to tell, and is all that a 32-bit program has.
Word has_its_return_address(const CallSide& side, Address call, Word frame, Word here) {
  Emitter& e = side.e;
  const Word saved = e.load(call + kCallReturnAddress);
  if (!arch::kLinkRegister) {
    const Word found = peek_user(e, e.add(side.stack_top(), frame), 4);
    return e.bit_and(e.not_equal(found, 0), may_be_same_address(e, saved, found));
  }
  // It has no fixed place on the stack, so only the entry of another call in the same frame can tell.
  if (!side.is_user_call() || !side.is_entry) return 1;
  const Word found = e.extend(register_at_site(e, *arch::kLinkRegister), 4, false);
  return e.bit_or(e.not_equal(here, frame), may_be_same_address(e, saved, found));
}

// Of a call at waypoints, which an exception, a panic or longjmp can end.
Word is_unwound(const CallSide& side, Address call) {
  Emitter& e = side.e;
  const Word frame = e.load(call + kCallFrame);
  const Word here = side.frame();
  const Word is_intact = has_its_return_address(side, call, frame, here);
  // To mistake a root for dead would cut its tree, and a dead one does no harm.
  const Word is_passed = e.bit_and(e.less(e.subtract(e.subtract(here, frame), 1), kLongestUnwinding),
                                   e.equal(has_flag(e, call, TreeCall::kIsRoot), 0));
  const Word is_gone = e.bit_or(e.equal(is_intact, 0), is_passed);
  if (!side.is_user_call()) return is_gone;
  if (!side.is_entry) return e.bit_and(is_gone, e.not_equal(here, frame));
  const Word is_own =
      e.less(e.subtract(e.load(call + kCallSite, 2), e.program().sites.front()), e.program().sites.size());
  return e.bit_or(is_gone, e.bit_and(e.bit_and(e.equal(here, frame), is_own), e.equal(side.is_tail_call, 0)));
}

}  // namespace

bool CallSide::is_user_call() const {
  return e.is_in_uprobe() && kind == SpanKind::kFunction && !e.context->is_in_copy;
}

uint16_t CallSide::flags() const {
  if (!e.is_in_uprobe()) return TreeCall::kInKernel;
  return (is_user_call() ? TreeCall::kIsUserCall : 0) |
         (e.context->uses_waypoints ? TreeCall::kAtWaypoints : 0);
}

Word CallSide::task() const {
  return kind == SpanKind::kOffCpu ? switched_task(e, is_entry)
                                   : e.pure_helper(BPF_FUNC_get_current_task_btf);
}

Word CallSide::goroutine() const {
  if (!tree.is_of_goroutine) return 0;
  return e.is_in_uprobe() ? register_at_site(e, arch::kGoroutine) : saved_register(*this, arch::kGoroutine);
}

Word CallSide::stack_top() const {
  if (!tree.is_of_goroutine) return 0;
  return peek_user(e, e.add(goroutine(), offsetof(abi::GoStack, high)), 8);
}

Word CallSide::frame() const {
  if (!e.is_in_uprobe()) return e.subtract(saved_register(*this, arch::kStackPointer), stack_top());
  const uint32_t popped = is_entry || !is_user_call() ? 0 : return_address_size(e);
  const Word pointer = e.context->uses_waypoints ? read_register(e, arch::kStackPointer)
                                                 : untouched_register(e, arch::kStackPointer);
  return e.subtract(e.subtract(pointer, popped), stack_top());
}

Word CallSide::result() const {
  if (!e.hook().is_return && kind != SpanKind::kSyscall) return 0;
  if (e.context->has_registers) return register_at_site(e, arch::kResult);
  const std::optional<providers::Argument>& declared = e.context->retval;
  const bool is_number =
      declared && declared->type->is_scalar() && declared->place.kind != providers::Place::Kind::kUnavailable;
  return is_number ? read_argument(e, *declared).word : Word(0);
}

TreeRow TreeRow::find(const CallSide& side) {
  Emitter& e = side.e;
  const uint32_t map = map_of(e.unit, side.tree);
  if (!side.tree.is_of_goroutine) return {side, find_task_row(e, map, side.task())};
  const mir::Builder::Scope scope(e);
  return {side, e.helper(BPF_FUNC_map_lookup_elem, {e.map(map), e.pointer_to(goroutine_key(side))})};
}

TreeRow TreeRow::find_or_add(const CallSide& side) {
  Emitter& e = side.e;
  const uint32_t map = map_of(e.unit, side.tree);
  if (!side.tree.is_of_goroutine) return {side, find_or_add_task_row(e, map, side.task())};
  e.when(e.equal(find(side).pointer(), 0), [&] {
    const mir::Builder::Scope scope(e);
    e.helper(BPF_FUNC_map_update_elem, {e.map(map), e.pointer_to(goroutine_key(side)),
                                        e.pointer_to(e.unit.zeros(kRowSize)), BPF_NOEXIST + 0});
  });
  return find(side);
}

void TreeRow::release_if_unused() const {
  if (!side_.tree.is_of_goroutine) return;
  e_.when(e_.equal(get(&TreeState::current), 0), [&] {
    const mir::Builder::Scope scope(e_);
    e_.helper(BPF_FUNC_map_delete_elem,
              {e_.map(map_of(e_.unit, side_.tree)), e_.pointer_to(goroutine_key(side_))});
  });
}

Address TreeRow::address(uint64_t TreeState::* member) const {
  return Emitter::at(pointer_, member_offset(member));
}

Address TreeRow::call(Word index) const {
  return e_.indexed(Emitter::at(pointer_, sizeof(TreeState)),
                    e_.multiply(e_.at_most(index, kLastIndex), sizeof(TreeCall)));
}

Word TreeRow::is_of_this_epoch() const { return e_.equal(get(&TreeState::epoch), epoch(e_)); }

Word TreeRow::is_open() const {
  return e_.bit_and(e_.not_equal(get(&TreeState::current), 0), is_of_this_epoch());
}

Word TreeRow::holds(Word index, Word start) const {
  const Word is_kept = e_.bit_and(e_.not_equal(index, 0), e_.less(index, get(&TreeState::count)));
  return e_.bit_and(is_kept, e_.equal(e_.load(call(index) + kCallStart), start));
}

Word TreeRow::is_current_dead(Word floor) const {
  Emitter& e = e_;
  const Word index = get(&TreeState::current);
  const auto is_dead = [&] {
    const Address current = call(index);
    const auto has_missed_its_end = [&]() -> Word {
      if (!side_.is_entry || (!e.is_in_uprobe() && side_.kind != SpanKind::kSyscall)) return 0;
      const Word has_left_kernel = has_flag(e, current, TreeCall::kInKernel);
      if (!e.context->is_in_copy) return has_left_kernel;
      return e.bit_or(has_left_kernel, e.bit_and(e.equal(e.load(current + kCallSite, 2), side_.site),
                                                 e.equal(e.load(current + kCallFrame), side_.frame())));
    };
    return e.choose(
        has_flag(e, current, TreeCall::kAtWaypoints), [&] { return is_unwound(side_, current); },
        has_missed_its_end);
  };
  return e.choose(e.less(floor, index), is_dead, [] { return Word(0); });
}

// Only slots reach into a loop, so it finds the row again.
void TreeRow::skip_dead_calls(Word floor) const {
  Emitter& e = e_;
  e.when(is_current_dead(floor), [&] {
    const mir::Builder::Scope scope(e);
    const Address lowest = e.word_slot("floor", floor);
    const Address site = e.word_slot("site", side_.site);
    const Address is_tail_call = e.word_slot("is_tail_call", side_.is_tail_call);
    e.loop(kLastIndex, [&](Word) {
      CallSide side = side_;
      side.site = e.load(site);
      side.is_tail_call = e.load(is_tail_call);
      const TreeRow row = find(side);
      e.leave_if(e.equal(row.pointer(), 0), 1);
      e.leave_if(e.equal(row.is_current_dead(e.load(lowest)), 0), 1);
      const Address dead = row.call(row.get(&TreeState::current));
      e.store(dead + kCallFlags, e.bit_or(e.load(dead + kCallFlags, 2), TreeCall::kUnwound), 2);
      row.set(&TreeState::current, e.load(dead + kCallParent, 2));
    });
  });
}

Word TreeRow::append(uint16_t more_flags) const {
  Emitter& e = e_;
  const Word index = get(&TreeState::count);
  const auto add = [&] {
    const Word parent_index = get(&TreeState::current);
    const Address parent = call(parent_index);
    const Address added = call(index);
    const Word frame = side_.has_frame() ? side_.frame() : Word(0);
    Word flags = side_.flags() | more_flags;
    if (side_.is_user_call()) {
      const Word shares_frame =
          e.bit_and(has_flag(e, parent, TreeCall::kIsUserCall), e.equal(e.load(parent + kCallFrame), frame));
      flags = e.bit_or(flags, e.multiply(shares_frame, TreeCall::kIsTailCall));
    }
    if (e.context->uses_waypoints) {
      e.store(added + kCallReturnAddress,
              e.extend(return_address_of(e, register_at_site(e, arch::kStackPointer)), 4, false));
    } else {
      e.store(added + kCallResult, side_.kind == SpanKind::kOffCpu ? is_preempted(e) : Word(0));
    }
    e.store(added + kCallFrame, frame);
    e.store(added + kCallSite, side_.site, 2);
    e.store(added + kCallParent, parent_index, 2);
    e.store(added + kCallRoot, (more_flags & TreeCall::kIsRoot) != 0 ? index : e.load(parent + kCallRoot, 2),
            2);
    e.store(added + kCallFlags, flags, 2);
    set(&TreeState::count, e.add(index, 1));
    set(&TreeState::current, index);
    e.store(added + kCallStart, e.helper(BPF_FUNC_ktime_get_ns));
    return index;
  };
  return e.choose(e.less(kLastIndex, index), [] { return Word(0); }, add);
}

void TreeRow::pop(Word index) const {
  const Word current = get(&TreeState::current);
  set(&TreeState::current,
      e_.select(e_.less(current, index), current, e_.load(call(index) + kCallParent, 2)));
}

void add_goroutine_trees_exit_program(Unit& unit) {
  const std::vector<uint32_t> maps = maps_named(unit, kGoroutinePrefix);
  add_internal_programs(unit, "sched_process_exit", maps.size(), [&](Emitter& e, size_t index) {
    // The main thread of a Go program lasts as long as its process.
    e.leave_if(e.not_equal(id_in_initial_namespace(e, Id::kProcess), id_in_initial_namespace(e, Id::kThread)),
               0);
    e.walk_rows(maps[index], [&](Word key, Word) {
      const Word pid = e.load(Emitter::at(key, offsetof(GoroutineKey, pid)));
      e.when(e.equal(pid, id_in_initial_namespace(e, Id::kProcess)),
             [&] { e.helper(BPF_FUNC_map_delete_elem, {e.map(maps[index]), key}); });
    });
  });
}

}  // namespace sonde::lower

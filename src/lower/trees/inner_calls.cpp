#include "lower/trees/inner_calls.h"

#include <linux/bpf.h>

#include "artifact/abi.h"
#include "lower/context/open_calls.h"
#include "lower/context/program.h"
#include "lower/context/safety.h"
#include "lower/context/sites.h"

namespace sonde::lower {
namespace {

using abi::TreeCall;
using providers::SpanKind;

// Only calls whose returns were missed lie above the one that returns.
constexpr uint32_t kDeepestSearch = 16;

// What a call at waypoints keeps in its row of open_calls.h.
constexpr int64_t kSavedIndex = sizeof(abi::OpenCall);
constexpr int64_t kSavedStart = kSavedIndex + 8;
constexpr uint32_t kOpenCallSize = kSavedStart + 8;

// Whether a call may be open inside another of its site, with no frame to tell their returns apart.
bool recurses_without_frame(const CallSide& side) {
  return side.kind == SpanKind::kMarkers || (side.kind == SpanKind::kFunction && !side.has_frame());
}

TreeRow row_or_leave(const CallSide& side) {
  Emitter& e = side.e;
  const TreeRow row = TreeRow::find(side);
  e.when(e.equal(row.pointer(), 0), [&] { e.leave_probe(); });
  e.when(e.equal(row.is_open(), 0), [&] { e.leave_probe(); });
  return row;
}

// Gives the call's index, or 0 if it is left out.
Word enter(const CallSide& side, const TreeRow& row) {
  Emitter& e = side.e;
  e.when(row.get(&TreeState::is_busy), [&] {
    row.raise(&TreeState::entered);
    row.raise(&TreeState::cuts);
    e.leave_probe();
  });
  row.skip_dead_calls(0);
  e.when(e.equal(row.get(&TreeState::current), 0), [&] { e.leave_probe(); });
  row.set(&TreeState::is_busy, 1);
  row.raise(&TreeState::entered);
  const Word index = row.append(0);
  e.when(e.equal(index, 0), [&] {
    row.raise(&TreeState::cuts);
    if (recurses_without_frame(side)) row.raise(&TreeState::unrecorded);
  });
  row.set(&TreeState::is_busy, 0);
  return index;
}

void finish(const CallSide& side, const TreeRow& row, Word index, Word now) {
  Emitter& e = side.e;
  const Address call = row.call(index);
  const Word duration = e.subtract(now, e.load(call + kCallStart));
  e.store(call + kCallDuration, duration);
  if (side.kind != SpanKind::kOffCpu) e.store(call + kCallResult, side.result());
  e.store(call + kCallFlags, e.bit_or(e.load(call + kCallFlags, 2), TreeCall::kReturned), 2);
  row.pop(index);
  row.set(&TreeState::unrecorded, 0);

  const Word root = e.load(call + kCallRoot, 2);
  e.when(e.less(e.add(root, abi::kFirstTreeCalls), index), [&] {
    const Word is_quick = e.less(e.multiply(duration, abi::kTreeShareDivisor),
                                 e.subtract(now, e.load(row.call(root) + kCallStart)));
    e.when(e.bit_and(is_quick, e.equal(e.add(index, 1), row.get(&TreeState::count))), [&] {
      row.set(&TreeState::count, index);
      row.raise(&TreeState::cuts);
    });
  });
}

// The index of the innermost open call that this return can be of, or 0.
Word search(const CallSide& side, const TreeRow& row, Word site) {
  Emitter& e = side.e;
  const bool has_frame = side.has_frame() && side.kind == SpanKind::kFunction;
  const Word frame = has_frame ? side.frame() : Word(0);
  row.set(&TreeState::cursor, row.get(&TreeState::current));
  e.repeat(kDeepestSearch, [&](Word turn, uint32_t done) {
    const Address call = row.call(row.get(&TreeState::cursor));
    const Word is_in_frame = has_frame ? e.equal(e.load(call + kCallFrame), frame) : Word(1);
    e.when(e.bit_and(e.equal(e.load(call + kCallSite, 2), site), is_in_frame), [&] { e.jump(done); });
    const Word parent = e.select(e.less(turn, kDeepestSearch - 1), e.load(call + kCallParent, 2), 0);
    row.set(&TreeState::cursor, parent);
    e.when(e.equal(parent, 0), [&] { e.jump(done); });
  });
  return row.get(&TreeState::cursor);
}

void pair_in_tree(CallSide& entry, const CallSide& exit) {
  enter_program(entry.e);
  const TreeRow at_entry = row_or_leave(entry);
  entry.site = site_of_entry(entry.e, entry.e, entry.kind);
  enter(entry, at_entry);

  Emitter& e = exit.e;
  enter_program(e);
  const TreeRow row = row_or_leave(exit);
  e.when(row.get(&TreeState::is_busy), [&] { e.leave_probe(); });
  if (recurses_without_frame(exit)) {
    e.when(row.get(&TreeState::unrecorded), [&] {
      row.set(&TreeState::unrecorded, e.subtract(row.get(&TreeState::unrecorded), 1));
      e.leave_probe();
    });
  }
  const Word now = e.helper(BPF_FUNC_ktime_get_ns);
  const Word site = site_of_entry(e, entry.e, exit.kind);
  row.set(&TreeState::is_busy, 1);
  const Word index = search(exit, row, site);
  e.when(index, [&] { finish(exit, row, index, now); });
  row.set(&TreeState::is_busy, 0);
}

void pair_at_waypoints(CallSide& entry, const CallSide& exit) {
  OpenCalls calls(entry.e, exit.e, kOpenCallSize);
  {
    Emitter& e = entry.e;
    e.program().bound_to_sites = true;
    guard_nesting(e);
    const TreeRow row = row_or_leave(entry);
    calls.build_jumps();
    const Address saved = e.lasting_slot("saved", kOpenCallSize);
    calls.build_push(saved, [&](Word site, Word is_tail_call) {
      entry.site = site;
      entry.is_tail_call = is_tail_call;
      const Word index = enter(entry, row);
      e.store(saved + kSavedIndex, index);
      e.store(saved + kSavedStart, e.load(row.call(index) + kCallStart));
    });
  }

  Emitter& e = exit.e;
  e.program().bound_to_sites = true;
  guard_nesting(e);
  e.make_site_slot();
  const Address saved = e.lasting_slot("saved", kOpenCallSize);
  calls.build_pop(saved, OpenCalls::WithoutEntry::kIgnore);
  const Word now = e.helper(BPF_FUNC_ktime_get_ns);
  const TreeRow row = row_or_leave(exit);
  const Word index = e.load(saved + kSavedIndex);
  e.when(e.equal(row.holds(index, e.load(saved + kSavedStart)), 0), [&] { e.leave_probe(); });
  row.skip_dead_calls(index);
  row.set(&TreeState::is_busy, 1);
  finish(exit, row, index, now);
  row.set(&TreeState::is_busy, 0);
}

}  // namespace

Word site_of_entry(Emitter& e, const Emitter& entry, SpanKind kind) {
  return e.add(kind == SpanKind::kMarkers ? Word(0) : site_number(e), entry.program().sites.front());
}

void build_inner_calls(Emitter& entry, Emitter& exit, SpanKind kind, Tree tree) {
  CallSide at_entry(entry, tree, kind, true);
  const CallSide at_return(exit, tree, kind, false);
  exit.context->uses_waypoints ? pair_at_waypoints(at_entry, at_return) : pair_in_tree(at_entry, at_return);
}

}  // namespace sonde::lower

#include "lower/context/span.h"

#include <linux/bpf.h>

#include <cstddef>

#include "arch/arch.h"
#include "artifact/abi.h"
#include "lower/context/arguments.h"
#include "lower/context/moves.h"
#include "lower/context/open_calls.h"
#include "lower/context/program.h"
#include "lower/context/sites.h"
#include "lower/context/task.h"
#include "lower/context/task_rows.h"
#include "lower/trees/inner_calls.h"
#include "lower/trees/tree_roots.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using providers::SpanKind;

// The storage: these words, then the frames. A frame: these words, then the saved values.
constexpr int64_t kDepth = 0;
constexpr int64_t kEpoch = 8;
constexpr int64_t kFound = 16;
constexpr uint32_t kFrames = 24;
constexpr int64_t kStart = 0;
constexpr int64_t kIdentity = 8;
constexpr int64_t kIsPartial = kIdentity;  // a wait needs no identity
constexpr uint32_t kSavedValues = 16;
static_assert(offsetof(abi::OpenCall, start) == kStart);

// As many returns as the kernel keeps pending for a thread.
constexpr uint32_t kDeepestSpan = 64;
// With copies a frame is large, and the kernel may have to allocate the row where it cannot wait for memory.
constexpr uint32_t kDeepestKernelSpanWithCopies = 8;
constexpr uint32_t kLargestStorage = 60 * 1024;

void count_unpaired(Emitter& e, const std::string& probe, Word number, Cause cause = Cause::kUnpairedSpan) {
  e.atomic(mir::Op::kAtomicAdd, e.unit.loss_counters({cause}, probe, {}, {}), number);
}

bool is_user_call(const Emitter& e, SpanKind kind) { return e.is_in_uprobe() && kind == SpanKind::kFunction; }

// Why a span is still open although its caller has gone on.
Cause cause_of_abandoning(const Emitter& e, SpanKind kind) {
  return is_user_call(e, kind) ? Cause::kUnwound : Cause::kUnpairedSpan;
}

}  // namespace

SpanPair::SpanPair(Emitter& entry, Emitter& exit, SpanKind kind, TreeRoots& trees)
    : entry_(entry),
      exit_(exit),
      kind_(kind),
      trees_(trees),
      saved_(entry.lasting_slot("saved", kSavedValues)),
      restored_(exit.lasting_slot("saved", kSavedValues)),
      end_time_(exit.lasting_slot("end_time", 8)),
      frame_size_(exit.context->uses_waypoints ? sizeof(abi::OpenCall) : kSavedValues),
      pairing_(exit.position()),
      body_(exit.new_block("body")) {
  exit_.set_pair(*this, kind != SpanKind::kNone);
  exit_.move_to(body_);
  if (!exit_.context->uses_waypoints) return;
  exit_.make_site_slot();
  before_saving_ = entry_.position();
  saving_ = entry_.new_block("saving");
  entry_.move_to(saving_);
}

SpanPair::SpanPair(Emitter& entry, Emitter& exit, const SpanPair& model)
    : SpanPair(entry, exit, model.kind_, model.trees_) {
  model_ = &model;
}

Value SpanPair::save(const Value& value) {
  if (value.is_unknown() || value.is_constant() || value.is(Form::kText)) return value;
  const bool has_model = model_ != nullptr && saved_types_.size() < model_->saved_types_.size();
  const Type type =
      saved_types_.emplace_back(has_model ? model_->saved_types_[saved_types_.size()] : value.type);
  const auto [at_entry, at_return] = reserve((type->size + 7) & ~7U);
  if (type == value.type) {
    store_value(entry_, at_entry, type, value);
  } else {
    // Only the current task has a stack of build ids.
    store_zero(entry_, at_entry, type);
    entry_.count_loss(Cause::kStackLost);
  }
  fit_slot(entry_, saved_, type);
  fit_slot(exit_, restored_, type);
  return load_value(exit_, at_return, type);
}

std::pair<Address, Address> SpanPair::reserve(uint32_t size) {
  const uint32_t offset = std::exchange(frame_size_, frame_size_ + size);
  return {saved_ + offset, restored_ + offset};
}

EntryCopy SpanPair::reserve_copy(uint32_t capacity) {
  entry_.keep_in_frame(saved_);
  exit_.keep_in_frame(restored_);
  copies_.push_back(
      {.at_entry = saved_ + frame_size_, .at_return = restored_ + frame_size_, .capacity = capacity});
  frame_size_ += copies_.back().size();
  return copies_.back();
}

void SpanPair::copy_frame(Emitter& e, Address to, Address from) const {
  int64_t done = 0;
  for (const EntryCopy& copy : copies_) {
    const int64_t bytes = copy.at_entry.offset + EntryCopy::kBytes;
    copy_bytes(e, to + done, from + done, bytes - done);
    const Word length = e.at_most(e.load(from + (copy.at_entry.offset + EntryCopy::kLength)), copy.capacity);
    e.helper(BPF_FUNC_probe_read_kernel, {e.pointer_to(to + bytes), length, e.pointer_to(from + bytes)});
    done = copy.at_entry.offset + copy.size();
  }
  copy_bytes(e, to + done, from + done, frame_size_ - done);
}

Word SpanPair::start() { return exit_.load(restored_ + kStart); }

Word SpanPair::duration() {
  const Word end = exit_.load(end_time_);
  return exit_.subtract(end, start());
}

Word SpanPair::is_partial() {
  return model_ != nullptr ? Word(1) : exit_.not_equal(exit_.load(restored_ + kIsPartial), 0);
}

void SpanPair::finish() {
  entry_.routine().slots[saved_.id].size = frame_size_;
  exit_.routine().slots[restored_.id].size = frame_size_;
  const mir::Builder::Position after_body = exit_.position();
  exit_.move_to(pairing_);
  if (exit_.context->uses_waypoints) {
    pair_at_waypoints();
  } else if (is_off_cpu()) {
    pair_waits();
  } else {
    build_push();
    build_pop();
  }
  trees_.close(*this, exit_);
  exit_.jump(body_);
  exit_.move_to(after_body);
}

// A thread has one wait at most. The programs that stand in run while the thread may be waking on another
// CPU. If the one at the start is a moment too late, the thread's next wait replaces what it left. The one at
// the stop and the real return both take a wait by exchange, so only one of them gets it.
void SpanPair::pair_waits() {
  const bool stands_in = model_ != nullptr;
  {
    Emitter& e = entry_;
    const std::string& probe = exit_.program().name;
    const Word store = storage_at_entry();
    const Address wait = Emitter::at(store, kFrames);
    const Word is_open =
        e.bit_and(e.load(Emitter::at(store, kDepth)), e.equal(e.load(Emitter::at(store, kEpoch)), epoch(e)));
    if (stands_in) {
      e.when(e.bit_or(is_open, is_on_cpu(e)), [&] { e.leave_probe(); });
    } else {
      e.when(e.bit_and(is_open, e.equal(e.load(wait + kIsPartial), 0)), [&] { count_unpaired(e, probe, 1); });
    }
    e.store(saved_ + kIsPartial, stands_in);
    e.store(saved_ + kStart, e.helper(BPF_FUNC_ktime_get_ns));
    copy_frame(e, wait, saved_);
    e.store(Emitter::at(store, kEpoch), epoch(e));
    e.store(Emitter::at(store, kDepth), 1);
  }
  Emitter& e = exit_;
  const Word store = storage(e, false);
  e.when(e.equal(store, 0), [&] { e.leave_probe(); });
  e.when(e.not_equal(e.load(Emitter::at(store, kEpoch)), epoch(e)), [&] { e.leave_probe(); });
  e.when(e.not_equal(e.compare_exchange(Emitter::at(store, kDepth), 1, 0), 1), [&] { e.leave_probe(); });
  e.store(end_time_, e.helper(BPF_FUNC_ktime_get_ns));
  copy_frame(e, restored_, Emitter::at(store, kFrames));
}

void SpanPair::pair_at_waypoints() {
  OpenCalls calls(entry_, exit_, frame_size_);
  const mir::Builder::Position after_saving = entry_.position();
  entry_.move_to(before_saving_);
  calls.build_jumps();
  entry_.jump(saving_);
  entry_.move_to(after_saving);
  const auto open_trees = [&](Word site, Word is_tail_call) { trees_.open(*this, site, is_tail_call); };
  trees_.empty() ? calls.build_push(saved_) : calls.build_push(saved_, open_trees);
  const bool is_span = kind_ != SpanKind::kNone;
  if (is_span) exit_.store(end_time_, exit_.helper(BPF_FUNC_ktime_get_ns));
  calls.build_pop(restored_, is_span ? OpenCalls::WithoutEntry::kCount : OpenCalls::WithoutEntry::kRun);
}

uint32_t SpanPair::depth_limit() const {
  if (kind_ == SpanKind::kSyscall || is_off_cpu()) return 1;
  const uint32_t most =
      copies_.empty() || entry_.is_in_uprobe() ? kDeepestSpan : kDeepestKernelSpanWithCopies;
  return std::clamp(kLargestStorage / frame_size_, 1U, most);
}

Word SpanPair::storage(Emitter& e, bool is_entry) const {
  if (model_ != nullptr) return model_->storage(e, is_entry);
  const size_t maps = e.unit.module.maps.size();
  const uint32_t size = kFrames + (depth_limit() * frame_size_);
  const uint32_t map =
      task_map(e.unit, fmt::format("spans_{}", exit_.program_index()), size, fastest_rows(entry_, size));
  if (map == maps && !is_off_cpu()) e.unit.add_span_store({.map = map, .probe = exit_.program().name});
  const Word task = is_off_cpu() ? switched_task(e, is_entry) : e.pure_helper(BPF_FUNC_get_current_task_btf);
  return is_entry ? find_or_add_task_row(e, map, task) : find_task_row(e, map, task);
}

// Without it, the span is left out.
Word SpanPair::storage_at_entry() const {
  const Word store = storage(entry_, true);
  entry_.when(entry_.equal(store, 0), [&] {
    count_unpaired(entry_, exit_.program().name, 1);
    entry_.leave_probe();
  });
  return store;
}

// What tells this call from the others that are open: its site and, in user space, its stack frame.
Word SpanPair::identity(Emitter& e, uint32_t stack_adjustment) {
  if (kind_ == SpanKind::kMarkers) return untouched_register(e, arch::kStackPointer);
  const Word site = e.shift_left(site_number(e), arch::kUserAddressBits);
  if (!e.is_in_uprobe()) return site;
  return e.bit_xor(site, e.add(untouched_register(e, arch::kStackPointer), stack_adjustment));
}

Address SpanPair::frame(Emitter& e, Word store, Word index) const {
  return e.indexed(Emitter::at(store, kFrames), e.multiply(e.at_most(index, depth_limit() - 1), frame_size_));
}

// The depth of the innermost open span with that identity, or 0. The answer goes through the storage,
// so that the verifier follows what comes after once rather than for each depth.
Word SpanPair::search(Emitter& e, Word store, Word wanted) {
  const Word depth = e.load(Emitter::at(store, kDepth));
  e.store(Emitter::at(store, kFound), 0);
  e.repeat(depth_limit(), [&](Word index, uint32_t done) {
    e.when(e.binary(mir::Op::kLessEqual, e.load(Emitter::at(store, kDepth)), index), [&] { e.jump(done); });
    const Word position = e.subtract(depth, index);
    e.when(e.equal(e.load(frame(e, store, e.subtract(position, 1)) + kIdentity), wanted), [&] {
      e.store(Emitter::at(store, kFound), position);
      e.jump(done);
    });
  });
  return e.load(Emitter::at(store, kFound));
}

void SpanPair::build_push() {
  Emitter& e = entry_;
  const std::string& probe = exit_.program().name;
  const Word store = storage_at_entry();
  const Address depth = Emitter::at(store, kDepth);
  e.when(e.not_equal(e.load(Emitter::at(store, kEpoch)), epoch(e)), [&] {
    e.store(depth, 0);
    e.store(Emitter::at(store, kEpoch), epoch(e));
  });
  const Word own = identity(e, e.context->is_in_copy ? 0 : return_address_size(e));
  const auto abandon_from = [&](Word kept) {
    count_unpaired(e, probe, e.subtract(e.load(depth), kept), cause_of_abandoning(e, kind_));
    e.store(depth, kept);
  };
  if (is_user_call(e, kind_)) {
    // A span that is open in this very stack frame was left by longjmp or an exception.
    const Word stale = search(e, store, own);
    e.when(stale, [&] { abandon_from(e.subtract(stale, 1)); });
  }
  e.when(e.less(depth_limit() - 1, e.load(depth)), [&] {
    if (is_user_call(e, kind_)) {
      count_unpaired(e, probe, 1);
      e.leave_probe();
    } else {
      abandon_from(0);
    }
  });
  const Word index = e.load(depth);
  e.store(depth, e.add(index, 1));
  e.store(saved_ + kIdentity, own);
  if (!trees_.empty()) trees_.open(*this, site_of_entry(e, e, kind_), 0);
  e.store(saved_ + kStart, e.helper(BPF_FUNC_ktime_get_ns));
  copy_frame(e, frame(e, store, index), saved_);
}

void SpanPair::build_pop() {
  Emitter& e = exit_;
  const std::string& probe = e.program().name;
  // Other code may lead to the end of an inlined copy.
  const auto leave_unpaired = [&] {
    if (!e.context->is_in_copy) count_unpaired(e, probe, 1);
    e.leave_probe();
  };
  e.store(end_time_, e.helper(BPF_FUNC_ktime_get_ns));
  const Word store = storage(e, false);
  e.when(e.equal(store, 0), leave_unpaired);
  e.when(e.not_equal(e.load(Emitter::at(store, kEpoch)), epoch(e)), leave_unpaired);
  Word found = search(e, store, identity(e, 0));
  // Two markers need not be in one function. The second then ends the latest span.
  if (kind_ == SpanKind::kMarkers) found = e.select(found, found, e.load(Emitter::at(store, kDepth)));
  e.when(e.equal(found, 0), leave_unpaired);
  const Word inner = e.subtract(e.load(Emitter::at(store, kDepth)), found);
  e.when(inner, [&] { count_unpaired(e, probe, inner, cause_of_abandoning(e, kind_)); });
  const Word index = e.subtract(found, 1);
  copy_frame(e, restored_, frame(e, store, index));
  e.store(Emitter::at(store, kDepth), index);
}

Value at_entry(Emitter& e, const std::function<Value(Emitter&)>& compute) {
  if (e.span() == nullptr) return compute(e);
  Emitter& entry = e.span()->entry();
  const mir::Builder::Scope scope(entry);
  const ScopedValue range(entry.range, e.range);
  const auto facts = entry.with_facts({.may_be_missing = e.facts().may_be_missing});
  return e.span()->save(rvalue(entry, compute(entry)));
}

void add_span_exit_program(Unit& unit) {
  add_internal_programs(unit, "sched_process_exit", unit.span_stores().size(), [](Emitter& e, size_t index) {
    const Unit::SpanStore& spans = e.unit.span_stores()[index];
    enter_program(e);
    const Word store = find_task_row(e, spans.map, e.pure_helper(BPF_FUNC_get_current_task_btf));
    e.when(store, [&] { count_unpaired(e, spans.probe, e.load(Emitter::at(store, kDepth))); });
  });
}

}  // namespace sonde::lower

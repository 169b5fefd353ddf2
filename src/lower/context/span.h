#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "lower/context/entry_memory.h"
#include "lower/core/emitter.h"

// A span is two programs. The entry saves what the body will ask for in the thread's row (see
// task_rows.h); the return finds it there and runs the body. A user
// function that is probed at waypoints is paired by open_calls.h instead, for a uretprobe (SpanKind::kNone)
// too.
namespace sonde::lower {

class TreeRoots;

class SpanPair {
 public:
  // Call this after the filters of both programs have been built. The body then goes into `exit`.
  SpanPair(Emitter& entry, Emitter& exit, providers::SpanKind kind, TreeRoots& trees);
  // The programs that stand in for those of a finished span:offcpu. With the same body, they have the same
  // frames.
  SpanPair(Emitter& entry, Emitter& exit, const SpanPair& model);
  // Ends the entry program, and builds the pairing in front of the body.
  void finish();

  [[nodiscard]] Emitter& entry() const { return entry_; }
  [[nodiscard]] providers::SpanKind kind() const { return kind_; }
  [[nodiscard]] bool is_off_cpu() const { return kind_ == providers::SpanKind::kOffCpu; }
  [[nodiscard]] TreeRoots& trees() const { return trees_; }
  Value save(const Value& value);
  // Room in the span's frame: where the entry writes it, and where the return finds it.
  std::pair<Address, Address> reserve(uint32_t size);
  // Room for an EntryCopy with that many bytes, of which only those in use are moved.
  EntryCopy reserve_copy(uint32_t capacity);
  std::vector<EntryPointer>& pointers() { return pointers_; }
  Word start();
  Word duration();
  // Of span:offcpu: a program that stands in has begun or ended it.
  Word is_partial();

 private:
  [[nodiscard]] uint32_t depth_limit() const;
  Word storage(Emitter& e, bool is_entry) const;
  [[nodiscard]] Word storage_at_entry() const;
  Word identity(Emitter& e, uint32_t stack_adjustment);
  Address frame(Emitter& e, Word store, Word index) const;
  Word search(Emitter& e, Word store, Word wanted);
  void copy_frame(Emitter& e, Address to, Address from) const;
  void build_push();
  void build_pop();
  void pair_waits();
  void pair_at_waypoints();

  Emitter& entry_;
  Emitter& exit_;
  providers::SpanKind kind_;
  TreeRoots& trees_;
  const SpanPair* model_ = nullptr;
  std::vector<Type> saved_types_;
  Address saved_;
  Address restored_;
  Address end_time_;
  uint32_t frame_size_;
  std::vector<EntryCopy> copies_;
  std::vector<EntryPointer> pointers_;
  mir::Builder::Position pairing_;
  uint32_t body_;
  mir::Builder::Position before_saving_;  // in the entry program, if it is at waypoints
  uint32_t saving_ = 0;
};

// The value of `compute` in this program or, in a span's body, at the span's entry.
Value at_entry(Emitter& e, const std::function<Value(Emitter&)>& compute);

// Counts the spans that are still open when their thread exits.
void add_span_exit_program(Unit& unit);

}  // namespace sonde::lower

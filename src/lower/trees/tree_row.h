#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "artifact/call_tree_abi.h"
#include "lower/core/emitter.h"

// The calls of a tree are collected in a row that belongs to the thread, or to the goroutine. An entry
// appends a call, whose parent is the current one, and makes it current. Its return fills it in, and makes
// the parent current again. With handle as the span, inside fetch:
//
//   index   1 handle (a root)   2 parse (returned)   3 lookup   4 fetch        current 4, count 5
//   parent  0                   1                    1          3
//
// The span's return copies the calls from its root on. So a span inside another is just one more root in the
// row.
namespace sonde::lower {

// The calls of calltree() in one probe that have the same arguments.
struct TreeRequest {
  const void* probe = nullptr;
  std::vector<std::string> spans;
  bool is_of_goroutine = false;
  std::vector<SourceRange> ranges;  // of `spans`
};

struct Tree {
  uint32_t number = 0;  // among the script's requests
  bool is_of_goroutine = false;
};

struct TreeState {
  uint64_t is_busy;  // a program is changing the row, so one that interrupts it must not
  uint64_t epoch;
  uint64_t current;     // 0 outside any span
  uint64_t count;       // the next free index
  uint64_t entered;     // these two only grow: the calls that were seen,
  uint64_t cuts;        // and how often some were left out
  uint64_t unrecorded;  // open calls that were left out, and whose returns have no frame to tell them by
  uint64_t cursor;      // of a search: the verifier does not follow what goes through here
};

// What a half of a span tells of its call.
class CallSide {
 public:
  CallSide(Emitter& e, Tree tree, providers::SpanKind kind, bool is_entry)
      : e(e), tree(tree), kind(kind), is_entry(is_entry) {}

  [[nodiscard]] bool is_user_call() const;
  [[nodiscard]] bool has_frame() const { return e.is_in_uprobe(); }
  [[nodiscard]] uint16_t flags() const;  // of an abi::TreeCall
  // The user's stack pointer as it was at the entry, less stack_top().
  [[nodiscard]] Word frame() const;
  // Go moves stacks, so their frames count from the top. Those of a thread count from 0.
  [[nodiscard]] Word stack_top() const;
  [[nodiscard]] Word goroutine() const;
  [[nodiscard]] Word task() const;
  [[nodiscard]] Word result() const;

  Emitter& e;
  Tree tree;
  providers::SpanKind kind;
  bool is_entry;
  // Of an entry.
  Word site;
  Word is_tail_call = 0;  // as far as the calls of its own program go
};

class TreeRow {
 public:
  static constexpr uint32_t kLastIndex = abi::kMostTreeCalls + 1;

  // The row of the side's thread or goroutine. Either may be null.
  static TreeRow find(const CallSide& side);
  static TreeRow find_or_add(const CallSide& side);

  [[nodiscard]] Word pointer() const { return pointer_; }
  [[nodiscard]] Word get(uint64_t TreeState::* member) const { return e_.load(address(member)); }
  void set(uint64_t TreeState::* member, Word value) const { e_.store(address(member), value); }
  void raise(uint64_t TreeState::* member) const { set(member, e_.add(get(member), 1)); }
  [[nodiscard]] Address call(Word index) const;
  [[nodiscard]] Word is_of_this_epoch() const;
  [[nodiscard]] Word is_open() const;
  // Whether the call of that index is still the one that began then.
  [[nodiscard]] Word holds(Word index, Word start) const;

  // Goes up from the current call past those that have ended unseen, but not as far as `floor`.
  void skip_dead_calls(Word floor) const;
  // Makes the side's call the current one, and gives its index; 0 if the row is full.
  [[nodiscard]] Word append(uint16_t more_flags) const;
  // Makes that call's parent current, unless it has been passed already.
  void pop(Word index) const;
  // The rows of goroutines are too many to keep.
  void release_if_unused() const;

 private:
  TreeRow(const CallSide& side, Word pointer) : e_(side.e), side_(side), pointer_(pointer) {}
  [[nodiscard]] Address address(uint64_t TreeState::* member) const;
  [[nodiscard]] Word is_current_dead(Word floor) const;

  Emitter& e_;
  const CallSide& side_;
  Word pointer_;
};

// The members of an abi::TreeCall.
inline constexpr int64_t kCallStart = offsetof(abi::TreeCall, start);
inline constexpr int64_t kCallDuration = offsetof(abi::TreeCall, duration);
inline constexpr int64_t kCallFrame = kCallDuration;
inline constexpr int64_t kCallResult = offsetof(abi::TreeCall, result);
inline constexpr int64_t kCallReturnAddress = kCallResult;
inline constexpr int64_t kCallSite = offsetof(abi::TreeCall, site);
inline constexpr int64_t kCallParent = offsetof(abi::TreeCall, parent);
inline constexpr int64_t kCallRoot = offsetof(abi::TreeCall, root);
inline constexpr int64_t kCallFlags = offsetof(abi::TreeCall, flags);

// Deletes the rows of goroutines that are inside a span when their process ends.
void add_goroutine_trees_exit_program(Unit& unit);

}  // namespace sonde::lower

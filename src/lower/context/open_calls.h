#pragma once

#include <functional>

#include "lower/core/emitter.h"

// Pairs the entries and returns of user functions that are probed at waypoints. An open call is a row of a
// hash map, and its key is its stack frame, so it does not matter which thread or stack runs in between.
//
// Say f ends in a jump to g, and both are probed:
//
//   entry of f   adds the row of level 0. If one is there already, that call never returned, and is counted.
//   the jump     sets that row's heading to "in a tail call".
//   entry of g   finds that heading, and so adds a row of level 1.
//   g's return   is a waypoint of both, so the program runs twice: it takes level 1, and then level 0.
//
// Both programs also run while the probes are stopped, so that a row that is left is never that of a call
// that returned. They then add no rows, and leave before anything of the script runs.
namespace sonde::lower {

class OpenCalls {
 public:
  // What becomes of the return from a call that a forked process has inherited.
  enum class WithoutEntry : uint8_t { kRun, kCount, kIgnore };

  // A row is an abi::OpenCall and what a span saves after it.
  OpenCalls(Emitter& entry, Emitter& exit, uint32_t row_size);

  // In the entry program. The first leaves it at each waypoint that begins no call.
  void build_jumps();
  // `on_entry` is built just before the row is added, and may write to it.
  void build_push(Address row, const std::function<void(Word site, Word is_tail_call)>& on_entry = nullptr);
  // In the program at the return, which it leaves unless a call ends.
  void build_pop(Address row, WithoutEntry without_entry);

 private:
  Emitter& entry_;
  Emitter& exit_;
  uint32_t row_size_;
  uint32_t map_;
};

// Counts and removes the calls that are still open when their process ends.
void add_open_calls_exit_program(Unit& unit);

// The kernel's return probe, which another tracer may use, replaces a return address by the start of a page.
Word may_be_same_address(Emitter& e, Word saved, Word found);
uint32_t return_address_size(const Emitter& e);
// At a function's entry or its return instruction, where the stack pointer is `frame`.
Word return_address_of(Emitter& e, Word frame);

// Whether the program may run just before a return instruction, where a return probe runs just after it.
bool runs_before_return(const Emitter& e);
// A word of struct pt_regs as it was at the site; in such a program, as the return will leave it.
Word read_register(Emitter& e, uint32_t offset);

}  // namespace sonde::lower

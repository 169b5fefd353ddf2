#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <optional>
#include "artifact/unwind_abi.h"
#include "base/bytes.h"
#include "lower/core/emitter.h"

namespace sonde::lower {

// All that a program knows while it walks a user stack. It lies in the scratch frame, of which the verifier
// remembers nothing, so the steps of a walk do not add to each other's paths.
struct WalkState {
  enum Ending : uint8_t { kGoingOn, kWhole, kCut, kNeedsCopy, kFull };
  static constexpr uint32_t kBlockSize = 2048;

  // The frame at hand.
  uint64_t pc;
  uint64_t sp;
  uint64_t fp;
  uint64_t link;  // the link register, if there is one and the frame was interrupted
  uint64_t has_guessed;
  uint64_t call_size;  // 1 if `pc` follows a call, and 0 if the frame was interrupted
  uint64_t rule;
  uint64_t ending;
  uint64_t count;  // of the words in the result
  uint64_t word;   // the next one

  uint64_t block_address;  // plus one
  uint64_t word_size;
  uint64_t word_mask;  // it also takes the signature off a return address
  uint64_t memory;     // struct mm_struct
  uint64_t is_locked;  // the memory of another task, so that a read would wait
  uint64_t image_time;
  uint64_t space;         // a hash of the address space
  uint64_t first_return;  // the innermost kPendingReturn
  uint64_t returns;       // the first of those that the walk has not passed
  uint64_t trampoline;    // which stands for those return addresses

  // The mapping that was found last.
  uint64_t start;
  uint64_t end;
  uint64_t bias;  // an address less this is an offset in the file
  uint64_t file;  // its key; 0 for anonymous memory
  uint64_t is_code;

  // Python's part: see python.cpp.
  uint64_t has_sought_python;
  uint64_t interpreter;
  uint64_t thread;
  uint64_t thread_id;
  uint64_t is_guess;
  uint64_t frame;
  uint64_t c_frame;
  uint64_t host;  // if the last frame has ended a call from C: where that is on the stack
  uint64_t ends_call;
  uint64_t open_call;  // the index of the current call's first word, plus one
  uint64_t python_count;
  uint64_t python_next;
  uint64_t is_in_python;  // the next words of the result are Python's
  uint64_t has_gap;
  uint64_t parts_to_send;
  abi::RecordHeader code_header;
  abi::PythonCode code;

  // The memory that is being sent.
  uint64_t copy_from;
  uint64_t copy_end;

  uint64_t index;
  std::array<uint64_t, 33> buffer;
  std::array<char, kBlockSize + 8> block;  // of the stack
};

// A WalkState, as one function sees it.
class Walk {
 public:
  using Member = uint64_t WalkState::*;

  // Makes one, at the task's user registers. Only the program's own frame has a Walk made so.
  static Walk begin(Emitter& e);

  template <typename T>
  [[nodiscard]] Address at(T WalkState::* member) const {
    return base_ + member_offset(member);
  }
  [[nodiscard]] Word operator[](Member member) const { return e.load(at(member)); }
  void set(Member member, Word value) const { e.store(at(member), value); }
  // Of the interpreter that has been found.
  template <typename T>
  [[nodiscard]] Word layout(T abi::PythonLayout::* member) const {
    return e.load(at(&WalkState::code) + member_offset(&abi::PythonCode::layout) + member_offset(member),
                  sizeof(T));
  }
  [[nodiscard]] Address in_code(uint64_t abi::PythonCode::* member) const {
    return at(&WalkState::code) + member_offset(member);
  }

  // Calls a subroutine that all walks share. It cannot call another.
  Word call(const std::string& name, void (*build)(const Walk&), Word argument = 0) const;
  [[nodiscard]] Word argument() const { return argument_; }

  // The task's memory, without faults unless it is another task. Not zero if it failed.
  Word read(Address to, Word size, Word from) const;
  // Zero if it failed.
  [[nodiscard]] Word read_word(Word from) const;

  // Goes on to the caller by `rule`, or sets `ending`.
  void step() const;

  Emitter& e;

 private:
  Walk(Emitter& emitter, Address base, bool is_of_other_task)
      : e(emitter), base_(base), is_of_other_task_(is_of_other_task) {}

  [[nodiscard]] Word task() const;

  Address base_;
  bool is_of_other_task_;
  Word argument_;
  std::optional<Word> task_;  // in a subroutine
};

// A uretprobe replaces its function's return address, and the kernel lists the true ones, innermost first.
inline constexpr const char* kPendingReturn = "struct return_instance";
inline constexpr uint32_t kMostPendingReturns = 64;
bool has_uprobes(Emitter& e);

// The struct pt_regs with which the task at hand has left user space.
Word user_registers(Emitter& e);
// Copies them, as they were at the probe's site.
void store_user_registers(Emitter& e, Address to);

// Without the signature that the processor may have put into its upper bits.
Word unsigned_address(Emitter& e, Word return_address);

// As abi::mix().
Word mix(Emitter& e, Word hash, Word word);

// Follows frame pointers from the current frame, which has none of its own if `starts_without_frame`. `first`
// is zeroed, and has room for `frames` addresses.
void walk_frame_pointers(Emitter& e, Address first, uint32_t frames, bool starts_without_frame);

}  // namespace sonde::lower

#pragma once

#include <array>
#include <cstdint>

#include <string_view>
#include "artifact/abi.h"

// What programs and the runtime share for dw_ustack and pystack. Bundles depend on all of it.
//
// A program walks a stack by itself. For each address it finds the file in the kernel's own tree of the
// process's mappings, and the rule in that file's table. So the runtime keeps nothing for a process, and one
// that has just begun is served by the tables of others. Say a stack passes through a file without a table:
//
//   program  sends the stack's pages as Action::Kind::kMemory, and then the registers as kStackSample. The
//            value of `dw_ustack` is kSampleTag plus the sample's id.
//   runtime  unwinds that copy, and puts the frames in place of the id wherever it meets one. It also loads
//            the table of each file that the stack has, so that the program needs no copy the next time.
namespace sonde::abi {

// An unwound stack is an Image and then words, innermost first, up to a zero or the end. A word without its
// top bit is an address.
inline constexpr uint64_t kCutMark = ~uint64_t{0};  // frames are missing here
inline constexpr uint64_t kTagMask = uint64_t{3} << 62;
inline constexpr uint64_t kSampleTag = uint64_t{3} << 62;
// Then an id of the code object, and in the lowest bits how far the frame has got in it.
inline constexpr uint64_t kPythonTag = uint64_t{2} << 62;
inline constexpr uint64_t kPythonPositionMask = (uint64_t{1} << 20) - 1;

constexpr bool is_sample(uint64_t word) { return word != kCutMark && (word & kTagMask) == kSampleTag; }
constexpr bool is_python_frame(uint64_t word) { return (word & kTagMask) == kPythonTag; }

// How to get from a frame to its caller's, in 32 bits. The *frame address* is the stack pointer before the
// call. Distances are in words.
struct UnwindRule {
  enum Kind : uint8_t {
    kUnmapped = 1,  // the address is no code; never in a table
    kCopy,          // only the runtime can tell
    kNode,          // no rule: the amount is the number of the node in which the search goes on
    kOutermost,
    kSignal,        // the kernel has put the interrupted registers on the stack
    kStackPointer,  // the frame address is that register plus the amount; likewise the next
    kFramePointer,
    // As the last, where nothing describes the code. With a link register, a frame pointer does not tell
    // where its frame ends, so the rest of the walk has to guess too.
    kGuess,
    kRealigned,  // it is stored at the frame pointer less the amount, and the caller's frame pointer at 0
  };
  static constexpr uint32_t kKindMask = 15;
  static constexpr uint32_t kInInterpreter = 16;  // the file is CPython
  static constexpr uint32_t kInEvaluation = 32;   // see PythonLayout::c_frame
  // Where the function has saved the caller's frame pointer, or its link register if there is one: how far
  // below the frame address, or with kSavedFromBase how far above the register, plus one. 0 if it has not.
  static constexpr uint32_t kSavedShift = 6;
  static constexpr uint32_t kSavedMask = 63;
  static constexpr uint32_t kSavedFromBase = 1 << 12;
  static constexpr uint32_t kSavedPair = 1 << 13;  // the frame pointer is just below the link register
  static constexpr uint32_t kAmountShift = 14;

  static constexpr uint32_t of(Kind kind, uint32_t amount = 0, uint32_t saved = 0) {
    return kind | (saved << kSavedShift) | (amount << kAmountShift);
  }
};
inline constexpr uint32_t kRuleWithFrame =
    arch::kLinkRegister ? UnwindRule::of(UnwindRule::kGuess, 2, 1) | UnwindRule::kSavedPair
                        : UnwindRule::of(UnwindRule::kGuess, 2, 2);
inline constexpr uint32_t kRuleWithoutFrame =
    UnwindRule::of(UnwindRule::kStackPointer, arch::kCallPushes / sizeof(uint64_t));

// The C library describes no code after these system calls, where two threads go on. The parent has no frame
// there, and the child, whose result is 0, has no caller.
inline constexpr std::array<std::string_view, 2> kCloneCalls{"clone", "clone3"};

// Hash map from a file's key plus a number to an UnwindNode. A file's table is a tree of those.
inline constexpr const char* kUnwindTables = "unwind_tables";
inline constexpr uint32_t kMostUnwindNodes = 32768;
inline constexpr uint32_t kRootNode = 0;
inline constexpr uint32_t kInterpreterNode = 1;  // of CPython; it holds a PythonLayout
inline constexpr uint32_t kUnwindDepth = 3;
// A row is an offset in the file, in the upper half, and the UnwindRule from there on. They ascend, and those
// not in use are all ones. With the kernel's header, a node just fits 2 KB.
using UnwindNode = std::array<uint64_t, 240>;

// A file's key is made of what both stat() and the kernel's inode have: the lower half of the inode's number,
// the size, and the seconds and nanoseconds of the last change. Each is mixed in as by this function.
inline constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
constexpr uint64_t mix(uint64_t hash, uint64_t word) {
  const uint64_t product = (hash ^ word) * kMixer;
  return product ^ (product >> 32);
}
inline constexpr uint64_t kVdsoKey = kMixer;

// Mappable array with one value, in which programs remember what they have found out. Writers may race.
inline constexpr const char* kUnwindCache = "unwind_cache";
struct UnwindCache {
  static constexpr uint32_t kRules = 16384;
  static constexpr uint32_t kInterpreters = 1024;
  static constexpr uint32_t kPythonThreads = 4096;
  static constexpr uint32_t kSentCode = 32768;
  struct Rule {
    uint64_t rule;
    uint64_t check;  // less the rule, it is a hash of the address space, `epoch` and the address
  };

  uint64_t epoch;  // the runtime raises it when a process has mapped one file in the place of another
  uint64_t page_size;
  std::array<Rule, kRules> rules;
  // Guesses, by the hash of an image and of a thread: an address in CPython, and a PyThreadState.
  std::array<uint64_t, kInterpreters> interpreters;
  std::array<uint64_t, kPythonThreads> python_threads;
  std::array<uint64_t, kSentCode> sent_code;  // PythonCode::id; the runtime may clear it
};

// Where one build of CPython keeps things. Most are offsets in the struct that the name begins with.
struct PythonLayout {
  // Each call of the interpreter from C runs one or more frames. How the outermost of those is told:
  enum Entry : uint8_t {
    kEveryFrame,
    kFlagged,  // its byte at frame_entry is not zero
    kShim,     // a frame without code comes before it, on the C stack, whose byte there is kShimOwner or more
  };
  static constexpr uint32_t kShimOwner = 3;

  uint64_t runtime;  // from the start of the file to _PyRuntime, if both were mapped as the code is
  uint32_t runtime_interpreters;
  uint32_t interpreter_next;
  uint32_t interpreter_threads;
  uint32_t thread_next;
  uint32_t thread_id;
  uint32_t thread_frame;  // in the C frame instead, if `is_frame_in_c_frame`
  // The thread's list of structs on the C stack, one for each call from C; 0 if there is none. Those structs
  // or the shims tell which native frame runs which of Python's. With neither, kInEvaluation does.
  uint32_t c_frame;
  uint32_t c_frame_previous;
  uint32_t frame_previous;
  uint32_t frame_code;
  uint32_t frame_position;  // a pointer into the bytecode, or a 32-bit index if `code_bytecode` is 0
  uint32_t frame_entry;
  uint32_t frame_copy;  // without the GIL: the index of the thread's own copy of the bytecode
  uint32_t frame_size;  // as far as these go; likewise `code_size`
  uint32_t code_name;
  uint32_t code_file;
  uint32_t code_lines;
  uint32_t code_first_line;
  uint32_t code_bytecode;
  uint32_t code_copies;  // 0 with the GIL
  uint32_t code_size;
  uint32_t object_length;  // of a str or bytes; its hash follows, and then a str's flags or the bytes
  uint32_t ascii_size;     // of the header of a str
  uint32_t unicode_size;
  uint8_t kind_shift;  // in the flags of a str
  uint8_t entry;
  uint8_t is_frame_in_c_frame;
  uint8_t minor_version;
  uint32_t unused;
};

// The arguments of Action::Kind::kMemory; the bytes follow.
struct MemoryPiece {
  uint64_t owner;  // the word of a sample, or a PythonCode::id
  uint64_t address;
};

// In the copy of a stack, this address has a pair of words for each pending uretprobe, innermost first: the
// stack pointer at its function's entry, and the return address that it has replaced.
inline constexpr uint64_t kPendingReturns = uint64_t{1} << 63;

// The arguments of Action::Kind::kPythonCode. Copies of the three objects have been sent before it.
struct PythonCode {
  uint64_t id;  // the word of a frame, without its position
  uint64_t pid;
  uint64_t name;
  uint64_t file;
  uint64_t lines;
  uint64_t first_line;
  PythonLayout layout;
};

// A StackSample is followed by Python's frames, innermost first. Before those of each call from C stands an
// address in that call's native frame, or one of these:
inline constexpr uint64_t kInNextEvaluation = 0;
inline constexpr uint64_t kInNoFrame = ~uint64_t{0} >> 1;

}  // namespace sonde::abi

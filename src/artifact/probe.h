#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arch/jump.h"
#include "artifact/hooks.h"
#include "base/file.h"

namespace sonde::artifact {

// Where the runtime has put a user probe, which may be a few instructions after its site. Not kept in
// bundles.
struct Move {
  uint8_t distance = 0;
  uint16_t row = 0;  // of abi::kMoves; 0 if the program finds its registers where they were
};

// What a program needs of its site, if it is to run after that. The masks have a bit for each word of
// struct pt_regs.
struct Movable {
  uint64_t restored = 0;      // these may have been copied or added to, since the program can undo that
  uint64_t in_place = 0;      // these may not
  bool walks_frames = false;  // it has the kernel find the user's stack

  static constexpr uint64_t bit(uint32_t offset) { return uint64_t{1} << (offset / sizeof(uint64_t)); }
  [[nodiscard]] bool restores(uint8_t word) const { return (restored >> word & 1) != 0; }
  [[nodiscard]] bool wants_in_place(uint8_t word) const { return (in_place >> word & 1) != 0; }
};

// An instruction at which a call of a user function is watched, so that its return address can stay as it is.
struct Waypoint {
  enum class Kind : uint8_t {
    // Those of the program at the entry.
    kEntry,
    kRestart,       // a jump back to the entry, which begins no new call
    kTailCall,      // a jump to the entry of another probed function
    kComputedJump,  // a jump to code that may have no waypoints
    // Those of the program at the return.
    kOwnReturn,     // a return instruction of the function itself, if that could fork
    kReturn,        // any other return instruction
    kKernelReturn,  // the start of a tail call for which the kernel's return probe is safe
    kAfterCall,     // where a caller goes on, for a function that has a computed jump
  };

  Kind kind = Kind::kEntry;
  uint64_t file_offset = 0;
  std::string library;  // the file, if it is not Site::target
  std::string library_build_id;
  FileVersion library_file;  // as Site::file
  // A return ends one call for each site that has it, and this many more that came by computed jumps.
  uint8_t spare_runs = 0;
  arch::Jump jump;
  Move move;

  [[nodiscard]] bool is_jump() const {
    return kind == Kind::kRestart || kind == Kind::kTailCall || kind == Kind::kComputedJump;
  }
};

inline constexpr std::string_view kSyscallSubsystem = "syscalls";  // the Site::target of their tracepoints

// How a call tree shows the calls of a span's site.
struct ShownCall {
  // Of the word that the return gives. kRegister has no known type, and kPreempted is that of span:offcpu.
  enum class Form : uint8_t { kNothing, kRegister, kSigned, kUnsigned, kBool, kPointer, kPreempted };

  std::string name;
  Form form = Form::kNothing;
  uint8_t size = 8;
  bool may_be_error = false;  // a small negative result is an errno
};

// One place that a program is attached to. Its index in Artifact::sites is the attach cookie.
struct Site {
  std::string name;    // in full, as `probe` gives it
  std::string target;  // tracepoint subsystem, kernel module, binary's path, or iterator's pin
  // Event, function, iterator, test, signal or perf event; for USDT "provider:name". `func` gives it.
  std::string symbol;
  uint64_t symbol_offset = 0;      // bytes into `symbol`
  std::string function;            // for a site in an inlined copy or a clone: what `func` gives instead
  bool skips_stack_check = false;  // it stands for the entry of a Go function, in spite of its offset
  // The link-time address in a binary, a bare kernel address, or a watchpoint's address.
  uint64_t address = 0;
  uint64_t file_offset = 0;       // uprobes
  uint64_t semaphore_offset = 0;  // USDT
  std::string build_id;           // of the binary that the offsets are right for
  FileVersion file;               // that they were read from, on this machine; not kept in bundles
  bool is_32_bit = false;         // that binary, whose functions then take their arguments elsewhere
  std::string operands;           // USDT: where its note says that the arguments are
  // The argument types that a program on a kernel function or raw tracepoint was compiled for; only in
  // bundles.
  std::string prototype;
  uint64_t period = 0;     // nanoseconds of a timer, or events between samples
  uint64_t frequency = 0;  // samples in a second, instead of a period
  uint32_t syscall = 0;    // Mechanism::kSyscallTable
  uint32_t signal = 0;
  uint32_t bpf_program = 0;   // the id of the program that fentry or fexit traces
  uint32_t watch_access = 0;  // HW_BREAKPOINT_* bits
  uint32_t watch_length = 0;
  bool from_wildcard = false;
  bool may_move = false;  // the script names a function or a USDT probe, and not an instruction
  Move move;
  // The attach cookie of a site that was found at run time, and that programs are to take for a compiled one.
  std::optional<uint32_t> stands_for;
  std::vector<Waypoint> waypoints;  // see Program::uses_waypoints
  ShownCall shown;

  [[nodiscard]] const std::string& function_name() const { return function.empty() ? symbol : function; }
};

struct Program {
  std::string symbol;  // the function in the ELF object
  std::string name;  // the attach point as written, for messages and for finding its sites on another kernel
  uint32_t location = 0;
  Hook hook = Hook::kBegin;
  bool sleepable = false;
  // Compiled for these very sites: the program uses their argument types, or has their names built in.
  bool bound_to_sites = false;
  // Has types or addresses of its binary built in, which another build of that may have changed.
  bool bound_to_build = false;
  // Reads arguments, a result or registers, which a compiler's clone of the function may have elsewhere.
  bool reads_call = false;
  // Keeps state for other programs (spans, counters, --follow), so it is attached whatever -p says,
  // and is not counted among the probes.
  bool is_internal = false;
  bool only_for_follow = false;     // not loaded without --follow
  bool copies_user_memory = false;  // see HelperTraits
  uint32_t dispatch_row = 0;        // Mechanism::kSyscallTable
  // It is attached at its sites' waypoints instead, with an abi::WaypointCookie.
  bool uses_waypoints = false;
  std::optional<Movable> movable;  // nothing if it has to run at the very site
  std::optional<uint32_t>
      tree;  // for a span that calltree() names, a number that all the spans of that tree share
  // Only one, unless the hook has a cookie.
  std::vector<uint32_t> sites;
};

}  // namespace sonde::artifact

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sonde::artifact {

// The kernel hook that a program is written for, and so the way that it is loaded and attached.
enum class Hook : uint8_t {
  kBegin,  // kBegin to kSignal are raw tracepoint programs that the runtime runs itself
  kEnd,
  kTest,  // fails by returning non-zero
  kBench,
  kSignal,
  kInterval,
  kProfile,
  kPerfEvent,  // software and hardware
  kWatchpoint,
  kTracepoint,
  kSyscallEnter,  // one raw tracepoint program for many syscall events: see abi::kSyscalls
  kSyscallExit,
  kRawTracepoint,
  kBtfTracepoint,  // a raw tracepoint whose arguments the verifier knows the types of
  kKprobe,
  kKretprobe,
  kFentry,
  kFexit,
  kUprobe,  // USDT too
  kUretprobe,
  kIterator,
};

// One place that a program is attached to. Its index in Artifact::sites is the attach cookie.
struct Site {
  std::string name;    // in full, as `probe` gives it
  std::string target;  // tracepoint subsystem, kernel module, binary's path, or iterator's pin
  // Event, function, iterator, test, signal or perf event; for USDT "provider:name". `func` gives it.
  std::string symbol;
  uint64_t symbol_offset = 0;  // bytes into `symbol`
  // The link-time address in a binary, a bare kernel address, or a watchpoint's address.
  uint64_t address = 0;
  uint64_t file_offset = 0;       // uprobes
  uint64_t semaphore_offset = 0;  // USDT
  std::string build_id;           // of the binary that the offsets are right for
  // Nanoseconds (interval, profile), events (perf event) or bytes (watchpoint).
  uint64_t period = 0;
  uint64_t frequency = 0;  // samples in a second, instead of a period
  // A syscall's or signal's number, a watchpoint's HW_BREAKPOINT_* bits, or the id of a traced BPF program.
  uint64_t number = 0;
  bool from_wildcard = false;
};

struct Program {
  std::string symbol;  // the function in the ELF object
  std::string name;  // the attach point as written, for messages and for finding its sites on another kernel
  uint32_t location = 0;
  Hook hook = Hook::kBegin;
  bool sleepable = false;
  // Compiled for these very sites: the program uses their argument types, or has their names built in.
  bool bound_to_sites = false;
  // Keeps state for other programs (spans, counters, --follow), so it is attached whatever -p says,
  // and is not counted among the probes.
  bool is_internal = false;
  bool only_for_follow = false;  // not loaded without --follow
  uint32_t dispatch_row = 0;     // kSyscallEnter and kSyscallExit
  // Hooks without cookies (those that the runtime runs, raw tracepoints, fentry, fexit, iterators) have one.
  std::vector<uint32_t> sites;
};

}  // namespace sonde::artifact

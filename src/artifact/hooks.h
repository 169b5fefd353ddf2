#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace sonde::artifact {

// What a machine may lack.
enum class Feature : uint8_t {
  kPrivileges,  // this process may load and attach tracing programs
  kBtf,
  kModuleBtf,
  kTracepoints,
  kKprobes,
  kKprobeMulti,
  kKprobeSession,
  kRoomyReturnLinks,  // a multi link can watch thousands of open calls, and counts those that it misses
  kUprobes,
  kUprobeMulti,
  kFentry,
  kIterators,
  kWatchpoints,
  kHardwareCounters,
  // These are the absence of a fault that some releases of the kernel have.
  kUserCopiesInInterrupts,
  kReturnProbesUnderSeccomp,
  kProbesOnVectorInstructions,
  kStacksOfThreads,  // every program runs on its thread's stack, and not on one that its CPU has for it
};

// The kernel hook that a program is written for. Bundles store these numbers, so a new hook goes at the
// end. Their order means nothing else: all that is true of a hook is in its row of hooks.cpp.
enum class Hook : uint8_t {
  kBegin,
  kEnd,
  kTest,  // fails by returning non-zero
  kBench,
  kSignal,
  kInterval,
  kProfile,
  kPerfEvent,  // software and hardware
  kWatchpoint,
  kTracepoint,
  kSyscallEnter,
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
  // Iterators over the tasks, which stand in for the entry or the return of span:offcpu when the probes start
  // or stop.
  kWaitsAtStart,
  kWaitsAtStop,
};

// The way that programs are attached, which several hooks may share.
enum class Mechanism : uint8_t {
  kRuntime,       // nothing is attached: the runtime runs the program itself
  kSampling,      // a perf event that has to be switched on; the context points to the registers
  kTracepoint,    // a perf event with the tracepoint's record
  kSyscallTable,  // one raw tracepoint program for many syscall events: see abi::kSyscalls
  kRawTracepoint,
  kKprobe,
  kTrampoline,
  kUprobe,
  kIterator,
};

// The parts of the kernel's interface that are newer than Debian 12's headers: enum bpf_attach_type.
inline constexpr uint32_t kAttachUprobeMulti = 48;
inline constexpr uint32_t kAttachKprobeSession = 56;

struct HookTraits {
  Hook hook = Hook::kBegin;
  Mechanism mechanism = Mechanism::kRuntime;
  std::optional<Feature> needs;

  // Loading and attaching.
  const char* section = "raw_tp";           // of the ELF object
  const char* sleepable_section = nullptr;  // null where a program may not sleep
  uint32_t program_type = 0;                // enum bpf_prog_type
  uint32_t attach_type = 0;                 // enum bpf_attach_type
  uint32_t multi_attach_type = 0;           // for one link to many sites
  const char* raw_tracepoint = nullptr;     // where it is the same for all sites
  bool is_return = false;
  bool is_on_each_cpu = false;     // a site needs an event for each CPU
  bool runs_last_first = false;    // of the programs on one site, the last one attached runs first
  bool is_slow_to_detach = false;  // by tens of milliseconds for each site, one site after another

  // What a program may rely on.
  bool has_cookie = false;         // it can tell its sites apart, so that they can share it
  bool has_typed_context = false;  // the verifier follows the types of the pointers in the context
  bool takes_kfuncs = false;       // and helpers that want such pointers, as bpf_d_path does
  uint32_t result = 0;             // what it returns to the kernel

  // Where and when it runs.
  bool runs_once = false;            // alone, and the runtime catches up with it before anything else runs
  bool is_rare = false;              // at a pace that the script's author has chosen
  bool filters_by_process = false;   // -p, --follow and --cgroup apply
  bool runs_in_traced_task = false;  // so a signal can be sent to it
  bool may_have_interrupts_off =
      false;                       // and may hold any lock of the kernel, those of its allocator included
  bool may_run_in_helper = false;  // of another probe, as a probe on a lock function or in an NMI does
  bool excludes_its_like =
      false;  // the kernel lets only one program of all such hooks run on a CPU at a time
  bool stands_in_for_task = false;    // the facts of the current task are those of the task at hand
  bool yields_to_map_access = false;  // the kernel skips it on a CPU where a system call is using a BPF map

  [[nodiscard]] bool is(Mechanism other) const { return mechanism == other; }
};

std::span<const HookTraits> hooks();  // by number
inline const HookTraits& traits(Hook hook) { return hooks()[static_cast<size_t>(hook)]; }

}  // namespace sonde::artifact

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include "arch/arch.h"

// What compiled programs and the runtime share in kernel memory. Bundles depend on all of it.
namespace sonde::abi {

// Globals in .rodata, which the runtime fills before loading.
inline constexpr const char* kMaxCpuId = "__bt__max_cpu_id";  // u64: 2^n - 1, at least the highest CPU id
// u64: 2^n - 1, at most kMaxCpuId. CPUs whose ids are equal under this mask share their scratch frames.
inline constexpr const char* kScratchMask = "__bt__scratch_mask";
inline constexpr const char* kRingSize = "__bt__ring_size";    // u64: bytes
inline constexpr const char* kExtraCpus = "__bt__extra_cpus";  // u64: online CPUs beyond kPlannedCpus
inline constexpr const char* kConstants = "__bt__constants";   // the bytes of Artifact::constants
// u64: 1 where programs may call bpf_perf_event_read_value(), which Debian's 6.12 refuses.
// Without it they cannot tell that a counter was multiplexed, so the runtime pins the counters: one that
// finds no room then fails to read, rather than count too little.
inline constexpr const char* kReadsCounterTimes = "__bt__reads_counter_times";

// Globals that both sides write, each alone in a section.
inline std::string section_of(std::string_view global) {
  return ".data." + std::string(global.substr(std::string_view("__bt__").size()));
}
inline constexpr const char* kState = "__bt__state";  // State, then a MapState for each map
inline constexpr const char* kLossCounters =
    "__bt__event_loss_counter";                                // u64 for each of Artifact::loss_counters
inline constexpr const char* kMapCaller = "__bt__map_caller";  // MapCaller
inline constexpr const char* kSleepers = "__bt__sleepers";     // kSleeperRows of Sleepers

// Maps. Only the ring always exists. The runtime sets max_entries where it depends on the machine.
inline constexpr const char* kRing = "ringbuf";
// Array of (scratch_mask + 1) * Artifact::frames_per_cpu frames, each beginning with a u64 lock. Bundles of
// format 1 have only max_cpu_id.
inline constexpr const char* kScratch = "scratch";
// Mappable array of max_cpu_id + 1 rows of u64 cells, for the maps that have no tables.
inline constexpr const char* kDirect = "direct";
// Array with a row for each site: see Artifact::site_row.
inline constexpr const char* kSites = "sites";
// Array of u32: at Program::dispatch_row * kSyscallSlots + number, the site's index plus one, or zero.
inline constexpr const char* kSyscalls = "syscalls";
inline constexpr uint32_t kSyscallSlots = 1024;
// Array with one value: a bit for each process id (in sonde's namespace) that --follow lets through.
inline constexpr const char* kFollowed = "followed";
inline constexpr uint32_t kFollowedBytes = (1U << 22) / 8;
// Perf event array named kPerfCounterPrefix + index in Artifact::perf_counters: that event on each CPU.
inline constexpr const char* kPerfCounterPrefix = "counter_";
// Perf event array of BPF output events, one on each CPU, for Action::Kind::kPacket.
inline constexpr const char* kPackets = "packets";
// Mappable array of Ticks, by site, as far as the last site of an interval probe.
inline constexpr const char* kTicks = "ticks";

// Array of MovedRegister: at artifact::Move::row * arch::kRegisterWords + a word of struct pt_regs.
inline constexpr const char* kMoves = "moves";
inline constexpr uint32_t kMoveRows = 512;

// Hash map named kOpenCallsPrefix + the index of a program at waypoints of returns: CallKey to OpenCall.
inline constexpr const char* kOpenCallsPrefix = "calls_";

// RCU does not wait for sleepable programs, so each adds itself to counts[State::sleeper_side & 1] for its
// run. It uses the row of the CPU that it starts on, and a row fills a cache line.
using SleeperCounts = std::array<uint64_t, 2>;
struct alignas(64) Sleepers {
  SleeperCounts counts;
};
inline constexpr uint32_t kSleeperRows = 512;

// Every run of every probe reads this, so no run should write to it.
struct State {
  uint64_t running;     // probes other than begin, end, test and bench do nothing while this is zero
  uint64_t exiting;     // set by exit(), which also zeroes `running`
  uint64_t exit_code;   // stored before `exiting`
  uint64_t start_time;  // CLOCK_BOOTTIME just before begin
  uint64_t epoch;  // the runtime raises it on each resume from a stop: open spans of other epochs are void
  uint64_t last_sample_id;
  uint64_t sleeper_side;
  SleeperCounts old_sleepers;  // the one row of all CPUs, in bundles of format 1
};

struct MapState {
  // clear() and zero() raise it, and so can the runtime. Programs see only rows of the current
  // generation; older rows are the runtime's to print and delete once running programs have finished.
  uint64_t generation;
  // Rows with a shard in this generation. At the limit, new keys share one row between all CPUs.
  uint64_t sharded_rows;
};
// Tables are compiled for this many CPUs. On a larger machine, the limit and the table grow in proportion.
inline constexpr uint64_t kPlannedCpus = 16;
inline constexpr uint64_t kShardedRows = 1024 * kPlannedCpus;

// While the runtime is in a system call on a map, it may hold that map's locks.
struct MapCaller {
  uint64_t calls;
  uint64_t pid;  // in its own namespace
};

// An interval probe runs once in each period, however many timers fire in it.
struct Ticks {
  uint64_t period;   // zero: it runs whenever a timer fires
  uint64_t start;    // CLOCK_MONOTONIC
  uint64_t last;     // the number of whole periods from `start` to its last run
  uint64_t skipped;  // periods before that one in which it did not run
};

struct WaypointCookie {
  static constexpr uint8_t kKindMask = 7;  // of an artifact::Waypoint::Kind
  // A program may be attached to one instruction several times. These mark its first and last run there.
  static constexpr uint8_t kIsFirst = 8;
  static constexpr uint8_t kIsLast = 16;
  static constexpr uint8_t kIsThroughMemory = 32;

  uint8_t flags;
  uint8_t base;  // these three are those of an arch::Jump
  uint8_t index;
  uint8_t scale;
  uint32_t number;  // the displacement of a computed jump, the `taken_when` of another, or else the site
};

// The cookie of an entry probe has an artifact::Move from this bit on: 8 bits of distance, then 16 of the
// row. They follow the site's index, or take the place of a WaypointCookie's jump.
constexpr uint32_t move_shift(bool uses_waypoints) { return uses_waypoints ? 8 : 32; }

// At the site, a register had the value that is now at `offset` in struct pt_regs, plus `addend`.
struct MovedRegister {
  uint32_t offset;
  int32_t addend;
};

// The stack frame of a call. The key with only a `pid` has a row too, whose `top` is zero if that process
// has no other rows.
struct CallKey {
  uint32_t pid;        // in the initial namespace
  uint32_t level;      // 0 for the call that made the frame, and one more for each tail call in it
  uint64_t goroutine;  // 0 outside Go
  uint64_t frame;      // where the return address is; in a goroutine, how far that is below the stack's top
};
// A goroutine begins with the bounds of its stack.
struct GoStack {
  uint64_t low;
  uint64_t high;
};
inline constexpr uint32_t kMostCallsInFrame = 32;

// What a span saves follows.
struct OpenCall {
  static constexpr uint64_t kRestarting = 1;
  static constexpr uint64_t kInTailCall = 2;

  uint64_t start;  // CLOCK_MONOTONIC
  uint64_t site;
  // The rest counts only at level 0.
  uint64_t return_address;
  uint64_t epoch;
  uint64_t pid;      // in sonde's namespace
  uint64_t top;      // the highest level in use
  uint64_t heading;  // since the last entry: 0, one of the constants above, or the target of a computed jump
};

// The start of every key of a table; the script's key follows, padded with zeros to 8 bytes.
// The rows of one key, over all shards and pages, add up to its value.
struct KeyTag {
  uint32_t generation;
  uint16_t page;   // 0, or one of a column's pages of buckets
  uint16_t shard;  // 0, or a CPU id plus one
};
inline constexpr uint32_t kBucketsPerPage = 64;

// The start of every record in the ring; Action::arguments follows. Bytes that the layout has and
// the record lacks are zero.
struct RecordHeader {
  uint32_t action;
  uint32_t time;  // 0, or the low bits of CLOCK_MONOTONIC in microseconds
};
// Plain output leaves this share of the ring free for exit, errors and the actions on maps.
inline constexpr uint64_t kRingReserveDivisor = 8;
// Plain output wakes the reader only as it passes this share; otherwise the reader's timer finds it.
inline constexpr uint64_t kRingWakeDivisor = 4;

// The address space that user addresses belong to: what process `pid` was executing at `time`.
struct Image {
  uint64_t pid;   // in sonde's namespace
  uint64_t time;  // CLOCK_MONOTONIC; the same for every capture between two execs
};

// Where a field lies on the running kernel. An integer is read as `size` bytes into a zeroed u64,
// shifted left, then shifted right with the sign that the script was compiled for.
struct FieldPlace {
  enum Form : uint8_t { kMissing, kInline, kDataLoc, kRelLoc };
  uint32_t offset;
  uint32_t size;
  uint8_t form;
  uint8_t left_shift;
  uint8_t right_shift;
  uint8_t unused[5];
};

// The arguments of Action::Kind::kStackSample: see unwind_abi.h. In bundles of format 1, `size` bytes of the
// stack follow, from `sp` up.
struct StackSample {
  uint64_t id;
  Image image;
  uint64_t size;
  uint64_t registers[arch::kRegisterWords];  // struct pt_regs, as user space left it
};

// What precedes the packet in a sample of the kPackets map.
struct PacketHeader {
  uint32_t action;
  uint32_t length;  // from the start of the packet's data
  uint64_t offset;  // bytes to leave out at the front
  uint64_t time;    // CLOCK_BOOTTIME
};

}  // namespace sonde::abi

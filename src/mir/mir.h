#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "artifact/layout.h"
#include "artifact/probe.h"

// The mid-level IR: what a script does, in BPF's terms, with no types left but 64-bit registers.
// There are no phis: a value that crosses a join or enters a callback goes through a slot.
namespace sonde::mir {

// An integer or a pointer, defined once, by an instruction that dominates its uses. 0 is none.
struct Reg {
  uint32_t id = 0;
  explicit operator bool() const { return id != 0; }
};

struct Address {
  enum class Base : uint8_t { kSlot, kGlobal, kReg };

  Base base = Base::kSlot;
  uint32_t id = 0;  // in Routine::slots, in Module::globals, or a Reg
  int64_t offset = 0;

  Address operator+(int64_t more) const { return {.base = base, .id = id, .offset = offset + more}; }
  bool operator==(const Address&) const = default;
};

enum class Op : uint8_t {
  kConstant,  // `immediate`
  kArgument,  // number `immediate` of this function: for kEachRow's callback 0 is the key and 1 the value,
              // and for kLoop's 0 is the index
  kContext,   // the program's context, in its callbacks too
  kCpu,       // get_smp_processor_id() & max_cpu_id, asked for once in a function

  // On operands 0 and 1. Division is unsigned, and never by zero; shift counts are below 64.
  // kAdd also takes a pointer as operand 0.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kShiftRightSigned,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,  // 0 or 1; signed if `is_signed`
  kSelect,     // operand 0 is not zero ? operand 1 : operand 2
  kExtend,     // the low `size` bytes, extended by `is_signed`
  kByteSwap,   // the low `size` bytes, reversed and zero-extended
  kOpaque,     // operand 0, hidden from the optimiser, so that a bounds check on it stays as written
  kScalar,     // operand 0 as a number that the verifier no longer takes for a pointer

  kAddress,  // `address` as a pointer
  kMap,      // Module::maps[immediate] as a helper's argument
  kLoad,     // `size` bytes at `address`, extended by `is_signed`. Through a Reg it is never merged,
             // narrowed or moved, and `offset` stays in the instruction: the context demands that.
  kStore,    // the low `size` bytes of operand 0
  kCopy,     // `size` bytes from `source` to `address`, inline; both are aligned to 8 where size allows
  kZero,     // `size` bytes at `address`, likewise
  // On the u64 at `address`. Only those with a result fetch the old value.
  kAtomicAdd,
  kAtomicOr,
  kAtomicAnd,
  kCompareExchange,  // stores operand 1 if operand 0 is there

  kHelper,  // BPF helper `immediate`. If `is_pure`, it gives one result for a whole run, so calls may merge.
  kCall,    // Module::routines[immediate], which is no program
  kExternal,  // Module::externals[immediate]
  kLoop,      // bpf_loop(operand 0) over functions[immediate] of this routine, which returns 1 to stop
  kEachRow,   // bpf_for_each_map_elem(the kMap in operand 0) likewise

  // Each block ends with one of these.
  kJump,    // to blocks[immediate]
  kBranch,  // to blocks[immediate] if operand 0 is not zero, else to blocks[otherwise]
  kReturn,  // operand 0
};

enum class OpGroup : uint8_t { kArithmetic, kComparison, kAccess, kCall, kTerminator, kOther };

OpGroup group_of(Op op);

// Whether the operation uses Instruction::address.
inline bool has_address(Op op) { return group_of(op) == OpGroup::kAccess; }

struct Instruction {
  Op op = Op::kConstant;
  bool is_signed = false;
  bool is_pure = false;
  Reg result;
  uint32_t size = 0;
  uint32_t otherwise = 0;
  uint32_t location = 0;  // in Artifact::locations
  uint64_t immediate = 0;
  Address address;
  Address source;
  std::vector<Reg> operands;
};

// Memory with a lifetime. The frame layout decides between registers, the BPF stack and the scratch
// frame. A slot that a callback shares with its caller is always in the frame: Linux 6.1 verifies a
// callback as if it ran once, and would take what it leaves on the stack for constants.
struct Slot {
  std::string name;
  uint32_t size = 0;  // a multiple of 8
  // Slots whose ranges [first, last) do not meet may share memory.
  uint32_t first = 0;
  uint32_t last = 0;
  bool needs_frame = false;  // indexed at run time, or read without alignment: the stack allows neither
  // One word that the verifier must keep track of (a pointer, or a number with bounds), so never in the
  // frame.
  bool is_tracked = false;
  bool holds_script_value = false;
  std::optional<artifact::Layout> layout;  // of a tuple or record, only so that the IR shows its fields
};

struct Block {
  std::string name;
  std::vector<Instruction> instructions;
};

struct Function {
  std::string name;
  std::vector<Block> blocks;  // the first is the entry; some may be unreachable
  uint32_t caller = 0;        // of a callback: the function whose kLoop or kEachRow runs it
};

// Keeps a program from running inside too many others, or inside a helper that holds a lock. `map` is a
// per-CPU array with a u64 for each thread id modulo kSlots. A guarded program adds 1 to it for its run, and
// any program adds kLockWeight around such a helper.
struct NestingGuard {
  static constexpr uint32_t kSlots = 256;
  static constexpr uint64_t kMostRuns = 2;  // so an interrupt's probe can run on top of a task's
  static constexpr uint64_t kLockWeight = 256;

  uint32_t map = 0;
  Address skipped;  // counts the runs that are left out while abi::State::running is set
};

// What a register is to the script. The verifier needs to know nothing of a script's values, and codegen
// sees to it that it does not: see codegen/forgetting.h.
enum class Meaning : uint8_t { kNone, kExpression, kVariable };

// A program, or a subroutine that programs share.
struct Routine {
  // The first is the routine itself and the rest are its callbacks. A subroutine has no callbacks and
  // only a few words of slots, none of which needs the frame.
  std::vector<Function> functions;
  std::vector<Slot> slots;
  uint32_t register_count = 0;    // ids are unique in the routine, but no Reg crosses functions
  uint32_t argument_count = 0;    // of a subroutine: at most 5
  std::vector<Meaning> meanings;  // by Reg, up to the last that has one

  std::optional<artifact::Hook> hook;  // of a program
  bool sleepable = false;
  // Where a program that finds no free frame counts it, with an atomic add, before it returns 0.
  Address no_frame_counter;
  Address state;  // of a program: abi::State
  // A sleepable program is among these abi::Sleepers from its first instruction to its last.
  Address sleepers;
  std::optional<NestingGuard> nesting_guard;
};

struct Global {
  std::string name;
  std::string section;  // ".rodata", or a ".data.*" of its own
  uint32_t size = 0;
  std::string bytes;            // its start; the rest is zero
  bool set_by_runtime = false;  // so its contents are not the optimiser's to assume
};

struct MapDefinition {
  std::string name;
  uint32_t type = 0;  // enum bpf_map_type
  uint32_t key_size = 0;
  uint32_t value_size = 0;
  uint32_t max_entries = 0;
  uint32_t flags = 0;
};

// A function of an imported .bpf.c file. Its arguments and result are converted to and from 64 bits.
struct External {
  std::string name;
  bool result_is_signed = false;
};

// Codegen adds abi::kMaxCpuId and, if some program needs a frame, abi::kScratch.
struct Module {
  std::vector<Routine> routines;
  std::vector<Global> globals;
  std::vector<MapDefinition> maps;
  std::vector<External> externals;
  std::vector<std::string> bitcode;  // that defines the externals
  std::string license = "GPL";
  uint32_t on_stack_limit = 32;
};

}  // namespace sonde::mir

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "arch/arch.h"

// What it takes to move a uprobe from the first instruction of a 64-bit function to a later one.
namespace sonde::arch {

// How the kernel gets past the instruction under a uprobe, from the dearest way to the cheapest.
enum class ProbeCost : uint8_t {
  kStepped,       // it runs a copy, which takes a second trap
  kEmulatedCall,  // as the next, but some kernels forget the shadow stack
  kEmulated,
  kNoTrap,  // a new kernel writes a call over it. An older one may refuse it
};

// Of the instruction that `code` begins with. It needs no disassembler.
ProbeCost probe_cost(std::string_view code, uint64_t file_offset);

// Whether the kernel takes a probe on that instruction to be at a function's entry, and so adds the word on
// top of the stack to the frames that it finds. That also depends on whether the kernel was built to check
// its own indirect branches, in which case it has the function kBranchCheckFunction.
bool gets_caller_in_stack(std::string_view code, bool kernel_checks_branches);
extern const std::string_view kBranchCheckFunction;

// Whether this processor can keep a second stack of return addresses.
bool has_shadow_stacks();

// Follows instructions that run straight on, write no memory and cannot fault, and keeps track of where the
// values are that the registers had before the first.
class Prologue {
 public:
  // A value is that of a register, which is a word of struct pt_regs, plus a number.
  struct Value {
    uint8_t word = 0;
    int32_t addend = 0;

    bool operator==(const Value&) const = default;
  };
  struct Step {
    uint32_t size = 0;
    // It reads up to 8 bytes here, so it cannot fault only if the binary has them.
    std::optional<uint64_t> reads;
  };

  Prologue();

  // Nothing if the instruction that `code` begins with is not known to be of that kind.
  std::optional<Step> step(std::string_view code, uint64_t address);
  // What a register held at first, in terms of the registers now. Nothing if that is lost.
  [[nodiscard]] std::optional<Value> first_value(uint8_t word) const;

 private:
  class Decoder;

  std::array<std::optional<Value>, kRegisterWords> now_;  // in terms of the first values
};

// Bytes that look like a direct jump or call, or like the taking of an address.
struct PossibleReference {
  uint64_t opcode = 0;  // where that is. Prefixes may come before it
  uint64_t target = 0;
  bool is_short = false;  // it reaches only a little way, and most such bytes are no instruction at all
};

// Those in `code` whose target is marked: `marks[i]` is about the address `first + i`. It decodes nothing.
// Only code that is not relocated can have an address as a plain number.
std::vector<PossibleReference> possible_references(std::string_view code, uint64_t address, uint64_t first,
                                                   const std::vector<uint8_t>& marks, bool is_relocated);

}  // namespace sonde::arch

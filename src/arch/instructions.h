#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "arch/jump.h"

namespace sonde::arch {

// What an instruction does to the flow of control and to the stack.
struct Instruction {
  enum class Flow : uint8_t { kNext, kPadding, kSystemCall, kCall, kJump, kReturn, kStop };
  enum class Stack : uint8_t {
    kOther,
    kPops,
    kAccessedByStackPointer,  // at `stack_offset` from it, as for the next
    kAccessedByFramePointer,
    kGrowsByRegister,    // as for an array of variable length
    kReplaced,           // the stack pointer gets a value from elsewhere than the frame pointer
    kReadsLinkRegister,  // for anything but saving it in the frame or returning
  };

  uint64_t address = 0;
  uint32_t size = 0;
  Flow flow = Flow::kNext;
  Jump jump;                          // of a jump or a call
  std::optional<uint64_t> target;     // of one that does not compute it
  std::optional<uint64_t> reference;  // the address of an operand in memory, if no register changes it
  Stack stack = Stack::kOther;
  int32_t stack_offset = 0;

  [[nodiscard]] uint64_t end() const { return address + size; }
};

// The instruction that `code` begins with. Nothing if it is unknown, or if there is no disassembler.
std::optional<Instruction> decode_instruction(std::string_view code, uint64_t address, bool is_32_bit);

// Whether `code` begins with a vector instruction that Linux, if it overlooks the prefix, takes for a jump or
// a return with the same opcode. It needs no disassembler.
bool looks_like_jump_to_kernel(std::string_view code, bool is_32_bit);

// Likewise, whether it takes it for one that it refuses to probe.
bool looks_forbidden_to_kernel(std::string_view code, bool is_32_bit);

// Whether a uprobe on the instruction that `code` begins with is known to be refused.
bool refuses_probe(std::string_view code, bool is_32_bit);

// Whether every kernel takes a probe on the instruction that `code` begins with, and runs it rightly.
bool takes_any_probe(std::string_view code, bool is_32_bit);

// The addresses in `code` of bytes that look like a direct call of `function`. It decodes nothing.
std::vector<uint64_t> possible_calls(std::string_view code, uint64_t address, uint64_t function);

// Whether these two instructions are the end of a compiler's code for a switch statement.
bool is_switch_jump(std::string_view previous, std::string_view jump);

// The offsets in `code` of bytes that may belong to an Instruction::Stack::kReplaced. It decodes nothing.
std::vector<size_t> possible_stack_switches(std::string_view code, bool is_32_bit);

// The bytes of each instruction of `code`, as far as it can be decoded. The disassembler is loaded by the
// first call; without it there are none.
std::vector<std::string_view> decode_instructions(std::string_view code, bool is_32_bit);

struct TakenAddress {
  uint64_t address = 0;
  bool is_absolute = false;  // written as a number, which need not be an address at all
};

// What `code` puts into registers, by the instructions that compilers take addresses with.
std::vector<TakenAddress> addresses_taken(std::string_view code, uint64_t address, bool is_32_bit);

// The entry of the global offset table through which the stub that `code` begins with jumps.
std::optional<uint64_t> slot_of_stub(std::string_view code, uint64_t address, bool is_32_bit);

}  // namespace sonde::arch

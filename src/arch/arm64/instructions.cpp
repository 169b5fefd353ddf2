// Instructions have one size and few forms that matter here, so no disassembler is needed.
#include "arch/instructions.h"

#include <array>

#include "arch/arm64/encoding.h"

namespace sonde::arch {
namespace {

using Flow = Instruction::Flow;
using Stack = Instruction::Stack;

constexpr uint32_t kSize = Encoding::kSize;
constexpr uint32_t kNop = 0xd503201f;
constexpr uint32_t kStripsLink = 0xd50320ff;  // xpaclri
constexpr uint8_t kInstructionPointerWord = kInstructionPointer / sizeof(uint64_t);

// Conditions come in pairs, of which the second is the opposite of the first.
uint32_t truth_table(uint32_t condition) {
  constexpr uint32_t kAlways = 14;
  if (condition >= kAlways) return Jump::kAlways;
  uint32_t table = 0;
  for (uint32_t flags = 0; flags < 16; ++flags) {
    const bool overflow = (flags & 1) != 0;
    const bool carry = (flags & 2) != 0;
    const bool zero = (flags & 4) != 0;
    const bool negative = (flags & 8) != 0;
    const std::array holds{
        zero, carry, negative, overflow, carry && !zero, negative == overflow, !zero && negative == overflow};
    if (holds[condition / 2] != (condition % 2 == 1)) table |= 1U << flags;
  }
  return table;
}

void describe_direct(Flow flow, int64_t words, uint32_t taken_when, Instruction& out) {
  const auto distance = static_cast<int32_t>(words * kSize);
  out.flow = flow;
  out.jump = {.taken_when = taken_when, .base = kInstructionPointerWord, .displacement = distance};
  out.target = out.address + distance;
}

void describe_flow(const Encoding& code, Instruction& out) {
  if (code.is(0x7c000000, 0x14000000))
    describe_direct(code.bits(31, 1) != 0 ? Flow::kCall : Flow::kJump, code.signed_bits(0, 26), Jump::kAlways,
                    out);
  if (code.is(0xff000000, 0x54000000))
    describe_direct(Flow::kJump, code.signed_bits(5, 19), truth_table(code.bits(0, 4)), out);
  // The flags do not tell whether cbz and tbz jump.
  if (code.is(0x7e000000, 0x34000000)) describe_direct(Flow::kJump, code.signed_bits(5, 19), 0, out);
  if (code.is(0x7e000000, 0x36000000)) describe_direct(Flow::kJump, code.signed_bits(5, 14), 0, out);
  if (code.is(0xfe1f0000, 0xd61f0000)) {
    const uint32_t kind = code.bits(21, 3);
    const bool returns = kind == 2 && (code.rn() == Encoding::kLink || code.bits(11, 1) != 0);
    out.flow = kind == 1 ? Flow::kCall : Flow::kJump;
    if (returns) out.flow = Flow::kReturn;
    out.jump = {.base = static_cast<uint8_t>(code.rn())};
  }
  if (code.is(0xff000000, 0xd4000000))
    out.flow = code.is(0xffe0001f, 0xd4000001) ? Flow::kSystemCall : Flow::kStop;
  if (code.is(0xffff0000, 0)) out.flow = Flow::kStop;
  if (code.word == kNop) out.flow = Flow::kPadding;
}

// A jump that also checks a signed address. The kernel takes no probe on one.
bool is_checked_jump(const Encoding& code) { return code.is(0xfe1f0800, 0xd61f0800); }

bool replaces_stack(const Encoding& code) {
  return code.addend() && code.rd() == Encoding::kStackOrZero && code.rn() != Encoding::kStackOrZero &&
         code.rn() != Encoding::kFrame;
}

// As __builtin_return_address(0) and setjmp() do.
bool reads_link_register(const Encoding& code) {
  if (code.word == kStripsLink || (code.is_move() && code.bits(31, 1) != 0 && code.rm() == Encoding::kLink))
    return true;
  const std::optional<Encoding::Access> access = code.access();
  if (!access || access->is_vector || access->size != sizeof(uint64_t)) return false;
  const bool has_link = code.rd() == Encoding::kLink || access->second == Encoding::kLink;
  if (access->is_load)
    return !has_link && code.rn() == Encoding::kFrame && access->offset == sizeof(uint64_t);
  return has_link && code.rn() != Encoding::kStackOrZero && code.rn() != Encoding::kFrame;
}

Stack stack_use(const Encoding& code) {
  if (replaces_stack(code)) return Stack::kReplaced;
  if (code.is(0xffe003ff, 0xcb2003ff)) return Stack::kGrowsByRegister;
  return reads_link_register(code) ? Stack::kReadsLinkRegister : Stack::kOther;
}

}  // namespace

std::optional<Instruction> decode_instruction(std::string_view code, uint64_t address, bool /*is_32_bit*/) {
  if (code.size() < kSize || address % kSize != 0) return std::nullopt;
  const Encoding encoding(code);
  Instruction instruction{.address = address, .size = kSize, .stack = stack_use(encoding)};
  describe_flow(encoding, instruction);
  // Its calls could not be seen to end.
  if (is_checked_jump(encoding) && instruction.flow != Flow::kCall) return std::nullopt;
  if (encoding.is(0x3b000000, 0x18000000))
    instruction.reference = address + (encoding.signed_bits(5, 19) * kSize);
  return instruction;
}

bool looks_like_jump_to_kernel(std::string_view /*code*/, bool /*is_32_bit*/) { return false; }

bool looks_forbidden_to_kernel(std::string_view /*code*/, bool /*is_32_bit*/) { return false; }

// As aarch64_insn_is_steppable() has it: what raises an exception or waits, writes a system register, or is
// part of an exclusive access.
bool refuses_probe(std::string_view code, bool /*is_32_bit*/) {
  const Encoding encoding(code);
  const bool waits = encoding.is_hint() && encoding.bits(5, 7) >= 1 && encoding.bits(5, 7) <= 5;
  const bool writes_system_register =
      encoding.is(0xfff00000, 0xd5100000) || encoding.is(0xfff8f01f, 0xd500401f);
  return encoding.is(0xff000000, 0xd4000000) || encoding.is(0x3f800000, 0x08000000) || waits ||
         writes_system_register || is_checked_jump(encoding);
}

bool takes_any_probe(std::string_view code, bool is_32_bit) {
  const std::optional<Instruction> instruction = decode_instruction(code, 0, is_32_bit);
  return instruction && instruction->flow != Flow::kStop && !refuses_probe(code, is_32_bit);
}

std::vector<uint64_t> possible_calls(std::string_view code, uint64_t address, uint64_t function) {
  std::vector<uint64_t> calls;
  for (size_t at = 0; at + kSize <= code.size(); at += kSize) {
    const Encoding each(code, at);
    if (each.is(0xfc000000, 0x94000000) && address + at + (each.signed_bits(0, 26) * kSize) == function)
      calls.push_back(address + at);
  }
  return calls;
}

// The table holds distances, which are added to an address in the function.
bool is_switch_jump(std::string_view previous, std::string_view jump) {
  const Encoding add(previous);
  return add.is(0xff000000, 0x8b000000) && add.rd() == Encoding(jump).rn();
}

std::vector<size_t> possible_stack_switches(std::string_view code, bool /*is_32_bit*/) {
  std::vector<size_t> offsets;
  for (size_t at = 0; at + kSize <= code.size(); at += kSize) {
    if (replaces_stack(Encoding(code, at))) offsets.push_back(at);
  }
  return offsets;
}

std::vector<std::string_view> decode_instructions(std::string_view code, bool /*is_32_bit*/) {
  std::vector<std::string_view> instructions;
  for (size_t at = 0; at + kSize <= code.size(); at += kSize) instructions.push_back(code.substr(at, kSize));
  return instructions;
}

// An address takes one instruction for its page, and a later one for the rest.
std::vector<TakenAddress> addresses_taken(std::string_view code, uint64_t address, bool /*is_32_bit*/) {
  std::vector<TakenAddress> all;
  std::array<uint64_t, 32> pages{};
  for (size_t at = 0; at + kSize <= code.size(); at += kSize) {
    const Encoding each(code, at);
    if (const std::optional<uint64_t> taken = each.relative_address(address + at)) {
      pages.at(each.rd()) = each.is_page() ? *taken : 0;
      if (!each.is_page()) all.push_back({.address = *taken});
    } else if (const std::optional<int64_t> rest = each.addend(); rest && pages.at(each.rn()) != 0) {
      all.push_back({.address = pages.at(each.rn()) + *rest});
    }
  }
  return all;
}

std::optional<uint64_t> slot_of_stub(std::string_view code, uint64_t address, bool /*is_32_bit*/) {
  const size_t first = Encoding(code).is_hint() ? kSize : 0;
  const std::optional<uint64_t> page = Encoding(code, first).relative_address(address + first);
  const std::optional<Encoding::Access> load = Encoding(code, first + kSize).access();
  return page && load && load->is_load ? std::optional(*page + load->offset) : std::nullopt;
}

}  // namespace sonde::arch

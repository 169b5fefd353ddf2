#include "arch/instructions.h"

#include <capstone/capstone.h>

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "arch/x86_64/encoding.h"
#include "base/bytes.h"
#include "base/shared_library.h"

namespace sonde::arch {
namespace {

// Loaded on first use: few probes need a disassembler.
class Capstone {
 public:
  explicit Capstone(cs_mode mode) {
    library_.bind(open_, "cs_open");
    library_.bind(allocate_, "cs_malloc");
    library_.bind(disassemble_, "cs_disasm_iter");
    library_.bind(release_, "cs_free");
    library_.bind(close_, "cs_close");
    if (library_ && open_(CS_ARCH_X86, mode, &handle_) == CS_ERR_OK) decoded_ = allocate_(handle_);
  }
  Capstone(const Capstone&) = delete;
  Capstone& operator=(const Capstone&) = delete;
  ~Capstone() {
    if (decoded_ != nullptr) release_(decoded_, 1);
    if (handle_ != 0) close_(&handle_);
  }

  size_t first_size(std::string_view code) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
    size_t size = code.size();
    uint64_t address = 0;
    return decoded_ != nullptr && disassemble_(handle_, &bytes, &size, &address, decoded_) ? decoded_->size
                                                                                           : 0;
  }

 private:
  SharedLibrary library_{fmt::format("libcapstone.so.{}", CS_API_MAJOR).c_str()};
  decltype(&cs_open) open_ = nullptr;
  decltype(&cs_malloc) allocate_ = nullptr;
  decltype(&cs_disasm_iter) disassemble_ = nullptr;
  decltype(&cs_free) release_ = nullptr;
  decltype(&cs_close) close_ = nullptr;
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
};

// The opcodes of one byte on which the kernel puts no uprobe: ports, interrupts, and what 64-bit code has
// lost.
bool has_forbidden_opcode(const Encoding& code) {
  constexpr std::string_view kAlways =
      "\x07\x17\x1f\x6c\x6d\x6e\x6f\xcc\xcd\xce\xcf\xe4\xe5\xe6\xe7\xec\xed\xee\xef\xf1\xf4\xfa\xfb";
  constexpr std::string_view kIn64Bits =
      "\x06\x0e\x16\x1e\x27\x2f\x37\x3f\x60\x61\x62\x82\x9a\xd4\xd5\xd6\xea";
  const auto opcode = static_cast<char>(code.opcode);
  return kAlways.contains(opcode) || (!code.is_32_bit && kIn64Bits.contains(opcode));
}

// Capstone 4 lacks many vector instructions and gives others a wrong length. Their encoding alone fixes it.
size_t vector_size(const Encoding& code) {
  if (code.map < 1 || code.map > 3) return 0;
  if (code.map == 1 && code.opcode == 0x77) return code.operands;  // vzeroupper
  constexpr std::string_view kWithImmediate = "\x70\x71\x72\x73\xc2\xc4\xc5\xc6";
  const bool has_immediate =
      code.map == 3 || (code.map == 1 && kWithImmediate.contains(static_cast<char>(code.opcode)));
  return code.displacement_at() + code.displacement_size() + (has_immediate ? 1 : 0);
}

// Zero for an instruction that is unknown or cut short.
size_t size_of(const Encoding& code) {
  // Capstone 4 also lacks the newer members of these groups, such as rdpkru, rdssp and incssp, and leaves out
  // the operand of ud1. In all of them only the ModR/M byte and its address follow.
  constexpr std::string_view kGroups = "\x01\x1e\xae\xb9\xc7";
  const bool has_only_modrm = code.map == 1 && kGroups.contains(static_cast<char>(code.opcode));
  if (code.is_vector || has_only_modrm) {
    const size_t size =
        code.is_vector ? vector_size(code) : code.displacement_at() + code.displacement_size();
    return size <= code.bytes.size() ? size : 0;
  }
  if (code.is_32_bit) {
    thread_local Capstone narrow(CS_MODE_32);
    return narrow.first_size(code.bytes);
  }
  thread_local Capstone wide(CS_MODE_64);
  return wide.first_size(code.bytes);
}

constexpr uint8_t kInstructionPointerWord = kInstructionPointer / sizeof(uint64_t);

// Conditions come in pairs, of which the second is the opposite of the first.
uint32_t truth_table(uint8_t condition) {
  uint32_t table = 0;
  for (uint32_t flags = 0; flags < 32; ++flags) {
    const bool carry = (flags & 1) != 0;
    const bool parity = (flags & 2) != 0;
    const bool zero = (flags & 4) != 0;
    const bool sign = (flags & 8) != 0;
    const bool overflow = (flags & 16) != 0;
    const std::array holds{
        overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow};
    if (holds[condition / 2] != (condition % 2 == 1)) table |= 1U << flags;
  }
  return table;
}

void describe_direct(const Encoding& code, Instruction::Flow flow, uint32_t taken_when, Instruction& out) {
  const auto distance =
      static_cast<int32_t>(int64_t{code.number(code.operands, out.size - code.operands)} + out.size);
  out.flow = flow;
  out.jump = {.taken_when = taken_when, .base = kInstructionPointerWord, .displacement = distance};
  out.target = out.address + distance;
}

void describe_computed(const Encoding& code, Instruction::Flow flow, Instruction& out) {
  out.flow = flow;
  out.jump = {.is_through_memory = code.mod() != 3, .displacement = code.displacement()};
  if (!code.lacks_base()) {
    out.jump.base = register_word(code.base());
  } else if (!code.has_sib() && !code.is_32_bit) {
    out.jump.base = kInstructionPointerWord;
    out.jump.displacement = static_cast<int32_t>(int64_t{out.jump.displacement} + out.size);
  }
  if (code.has_index()) {
    out.jump.index = register_word(code.index());
    out.jump.scale = 1 << (code.byte(code.operands + 1) >> 6);
  }
}

void describe_flow(const Encoding& code, Instruction& out) {
  using enum Instruction::Flow;
  const uint8_t opcode = code.opcode;
  if (code.map == 1) {
    if ((opcode & 0xf0) == 0x80) describe_direct(code, kJump, truth_table(opcode & 15), out);
    if (opcode == 0x05 || opcode == 0x34) out.flow = kSystemCall;
    if (opcode == 0x0b || opcode == 0xb9) out.flow = kStop;
    if (opcode == 0x1f) out.flow = kPadding;
    return;
  }
  if ((opcode & 0xf0) == 0x70) describe_direct(code, kJump, truth_table(opcode & 15), out);
  // The flags do not tell whether loop, jrcxz and xbegin jump.
  if ((opcode & 0xfc) == 0xe0) describe_direct(code, kJump, 0, out);
  if (opcode == 0xc7 && code.byte(code.operands) == 0xf8) {
    out.flow = kJump;
    out.jump.taken_when = 0;
    out.target = out.end() + code.number(code.operands + 1, 4);
  }
  if (opcode == 0xe9 || opcode == 0xeb) describe_direct(code, kJump, Jump::kAlways, out);
  if (opcode == 0xe8) describe_direct(code, kCall, Jump::kAlways, out);
  if (opcode == 0xff && code.extension() >= 2 && code.extension() <= 5)
    describe_computed(code, code.extension() < 4 ? kCall : kJump, out);
  if (opcode == 0xc2 || opcode == 0xc3) out.flow = kReturn;
  if (opcode == 0xcd) out.flow = kSystemCall;
  if (opcode == 0xcc || opcode == 0xf4 || opcode == 0xca || opcode == 0xcb || opcode == 0xcf)
    out.flow = kStop;
  if (opcode == 0x90 && (code.rex & 1) == 0) out.flow = kPadding;
}

bool replaces_stack(const Encoding& code) {
  const bool is_to_reg = code.reg() == Encoding::kSp;
  const bool is_to_rm = code.mod() == 3 && code.base() == Encoding::kSp;
  if (code.opcode == 0x8b) return is_to_reg && (code.mod() != 3 || code.base() != Encoding::kBp);
  if (code.opcode == 0x89) return is_to_rm && code.reg() != Encoding::kBp;
  if (code.opcode == 0x87) return is_to_reg || is_to_rm;
  return (code.opcode == 0x94 || code.opcode == 0x5c) && (code.rex & 1) == 0;
}

void describe_stack(const Encoding& code, Instruction& out) {
  using enum Instruction::Stack;
  // add, sub, cmp, xchg, mov, push and pop, with an operand in memory.
  constexpr std::string_view kAccesses = "\x01\x03\x29\x2b\x39\x3b\x81\x83\x87\x89\x8b\x8f\xc7\xff";
  if (replaces_stack(code)) {
    out.stack = kReplaced;
  } else if ((code.opcode & 0xf8) == 0x58) {
    out.stack = kPops;
  } else if (code.opcode == 0x29 && code.mod() == 3 && code.base() == Encoding::kSp) {
    out.stack = kGrowsByRegister;
  } else if (kAccesses.contains(static_cast<char>(code.opcode)) && code.mod() != 3 && !code.lacks_base() &&
             !code.has_index() && (code.base() == Encoding::kSp || code.base() == Encoding::kBp)) {
    out.stack = code.base() == Encoding::kSp ? kAccessedByStackPointer : kAccessedByFramePointer;
    out.stack_offset = code.displacement();
  }
}

std::optional<TakenAddress> address_taken(std::string_view instruction, uint64_t address) {
  const auto byte = [&](size_t index) { return static_cast<uint8_t>(instruction[index]); };
  const bool is_lea_from_rip =
      instruction.size() == 7 && (byte(0) & 0xfb) == 0x48 && byte(1) == 0x8d && (byte(2) & 0xc7) == 5;
  if (is_lea_from_rip)
    return TakenAddress{.address = address + instruction.size() + read_as<int32_t>(instruction, 3)};
  const bool is_move =
      (instruction.size() == 5 && (byte(0) & 0xf8) == 0xb8) ||
      (instruction.size() == 7 && byte(0) == 0x48 && byte(1) == 0xc7 && (byte(2) & 0xf8) == 0xc0);
  if (!is_move) return std::nullopt;
  return TakenAddress{.address = read_as<uint32_t>(instruction, instruction.size() - 4), .is_absolute = true};
}

}  // namespace

std::optional<Instruction> decode_instruction(std::string_view code, uint64_t address, bool is_32_bit) {
  const Encoding encoding(code.substr(0, kLongestInstruction), is_32_bit);
  Instruction instruction{.address = address, .size = static_cast<uint32_t>(size_of(encoding))};
  if (instruction.size == 0) return std::nullopt;
  if (!encoding.is_vector && encoding.map <= 1) describe_flow(encoding, instruction);
  if (!encoding.is_vector && encoding.map == 0) describe_stack(encoding, instruction);
  // Only a ModR/M byte and its displacement, or the number of a movabs, take five bytes or more.
  const bool is_relative =
      !is_32_bit && instruction.size >= encoding.operands + 5 && encoding.lacks_base() && !encoding.has_sib();
  if (is_relative) instruction.reference = instruction.end() + encoding.displacement();
  return instruction;
}

// These are the opcodes that arch_uprobe_analyze_insn() treats specially. It would skip vzeroupper too, but
// no result depends on that.
bool looks_like_jump_to_kernel(std::string_view code, bool is_32_bit) {
  constexpr std::string_view kSpecial = "\x90\x9a\x9d\xc2\xc3\xca\xcb\xe8\xe9\xea\xeb\xff";
  const Encoding encoding(code.substr(0, kLongestInstruction), is_32_bit);
  if (!encoding.is_vector || (encoding.map == 1 && encoding.opcode == 0x77)) return false;
  return (encoding.opcode & 0xf0) == 0x70 || kSpecial.contains(static_cast<char>(encoding.opcode));
}

bool looks_forbidden_to_kernel(std::string_view code, bool is_32_bit) {
  const Encoding encoding(code.substr(0, kLongestInstruction), is_32_bit);
  return encoding.is_vector && has_forbidden_opcode(encoding);
}

// The kernel also refuses the prefix lock and those of the old segments.
bool refuses_probe(std::string_view code, bool is_32_bit) {
  const Encoding encoding(code.substr(0, kLongestInstruction), is_32_bit);
  if (encoding.is_vector) return false;
  constexpr uint8_t kRex2 = 0xd5;  // a prefix to the kernels that know APX
  const std::string_view prefixes = code.substr(0, encoding.operands - 1);
  return prefixes.find_first_of("\x26\x2e\x36\x3e\xf0") != std::string_view::npos ||
         (encoding.map == 0 && encoding.opcode != kRex2 && has_forbidden_opcode(encoding));
}

bool takes_any_probe(std::string_view code, bool is_32_bit) {
  const std::optional<Instruction> instruction = decode_instruction(code, 0, is_32_bit);
  return instruction && instruction->flow != Instruction::Flow::kStop &&
         instruction->flow != Instruction::Flow::kSystemCall &&
         !Encoding(code.substr(0, kLongestInstruction), is_32_bit).is_vector &&
         !refuses_probe(code, is_32_bit);
}

std::vector<uint64_t> possible_calls(std::string_view code, uint64_t address, uint64_t function) {
  constexpr size_t kCallSize = 5;
  std::vector<uint64_t> calls;
  for (size_t at = code.find('\xe8'); at != std::string_view::npos; at = code.find('\xe8', at + 1)) {
    if (address + at + kCallSize + read_as<int32_t>(code, at + 1) == function) calls.push_back(address + at);
  }
  return calls;
}

bool is_switch_jump(std::string_view previous, std::string_view jump) {
  // Compilers put the prefix notrack on no other jump.
  if (jump.starts_with('\x3e')) return true;
  // The table holds distances, so its address is added to the entry.
  const Encoding add(previous, false);
  const Encoding leap(jump, false);
  return add.map == 0 && add.opcode == 0x01 && add.mod() == 3 && leap.mod() == 3 && add.base() == leap.base();
}

std::vector<size_t> possible_stack_switches(std::string_view code, bool is_32_bit) {
  std::vector<size_t> offsets;
  const char* const bytes = code.data();
  for (size_t at = 0; at + 1 < code.size(); ++at) {
    const auto first = static_cast<uint8_t>(bytes[at]);
    if (is_32_bit ? first != 0x87 && first != 0x89 && first != 0x8b : (first & 0xf8) != 0x48) continue;
    // The ModR/M byte must name the stack pointer, unless it is an xchg with rax.
    const size_t opcode = is_32_bit ? at : at + 1;
    const auto modrm = opcode + 1 < code.size() ? static_cast<uint8_t>(bytes[opcode + 1]) : 0;
    if ((modrm & 0x38) != 0x20 && (modrm & 0xc7) != 0xc4 && bytes[opcode] != '\x94') continue;
    const Encoding encoding(code.substr(at, kLongestInstruction), is_32_bit);
    if (encoding.map == 0 && !encoding.is_vector && encoding.opcode != 0x5c && replaces_stack(encoding))
      offsets.push_back(at);
  }
  return offsets;
}

std::vector<std::string_view> decode_instructions(std::string_view code, bool is_32_bit) {
  std::vector<std::string_view> instructions;
  while (const size_t size = size_of(Encoding(code.substr(0, kLongestInstruction), is_32_bit))) {
    instructions.push_back(code.substr(0, size));
    code.remove_prefix(size);
  }
  return instructions;
}

std::vector<TakenAddress> addresses_taken(std::string_view code, uint64_t address, bool is_32_bit) {
  std::vector<TakenAddress> all;
  for (const std::string_view instruction : decode_instructions(code, is_32_bit)) {
    if (const std::optional<TakenAddress> taken = address_taken(instruction, address)) all.push_back(*taken);
    address += instruction.size();
  }
  return all;
}

std::optional<uint64_t> slot_of_stub(std::string_view code, uint64_t address, bool is_32_bit) {
  std::optional<Instruction> jump = decode_instruction(code, address, is_32_bit);
  // The stub may begin with a mark for the processor's check of indirect jumps.
  if (jump && jump->flow == Instruction::Flow::kNext)
    jump = decode_instruction(code.substr(jump->size), jump->end(), is_32_bit);
  return jump && jump->flow == Instruction::Flow::kJump ? jump->reference : std::nullopt;
}

}  // namespace sonde::arch

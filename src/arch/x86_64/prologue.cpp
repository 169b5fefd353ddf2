#include "arch/prologue.h"

#include <cpuid.h>

#include <cstring>
#include <utility>

#include "arch/instructions.h"
#include "arch/x86_64/encoding.h"

namespace sonde::arch {
namespace {

constexpr uint8_t kFlagsWord = kFlags / sizeof(uint64_t);
constexpr uint8_t kStackPointerWord = kStackPointer / sizeof(uint64_t);

bool is_push(uint8_t opcode) { return (opcode & 0xf8) == 0x50; }
bool is_short_branch(uint8_t opcode) { return (opcode & 0xf0) == 0x70 || opcode == 0xeb; }

}  // namespace

// From branch_setup_xol_ops(), push_setup_xol_ops() and can_optimize() in arch/x86/kernel/uprobes.c. Other
// long nops are left out: Linux 6.12 steps them, and 6.18 turns one of 5 bytes into a call that overwrites
// the data below the stack pointer.
ProbeCost probe_cost(std::string_view code, uint64_t file_offset) {
  constexpr std::string_view kLongNop = "\x66\x2e\x0f\x1f\x84";
  constexpr uint64_t kLongNopSize = 10;
  if (code.starts_with(kLongNop) && file_offset % kSmallestPage + kLongNopSize <= kSmallestPage)
    return ProbeCost::kNoTrap;
  const auto first = read_as<uint8_t>(code);
  const auto second = read_as<uint8_t>(code, 1);
  if (first == 0xe8) return ProbeCost::kEmulatedCall;
  const bool is_jump = is_short_branch(first) || first == 0xe9 || (first == 0x0f && (second & 0xf0) == 0x80);
  const bool is_nop = first == 0x90 || (first == 0x66 && second == 0x90);
  return is_jump || is_nop || is_push(first == 0x41 ? second : first) ? ProbeCost::kEmulated
                                                                      : ProbeCost::kStepped;
}

// As is_uprobe_at_func_entry() in the kernel: push %rbp or, with CONFIG_X86_KERNEL_IBT, endbr64.
bool gets_caller_in_stack(std::string_view code, bool kernel_checks_branches) {
  return code.starts_with('\x55') || (kernel_checks_branches && code.starts_with(kEndbr64));
}
const std::string_view kBranchCheckFunction = "ibt_restore";

bool has_shadow_stacks() {
  std::array<unsigned, 4> r{};
  return __get_cpuid_count(7, 0, r.data(), &r[1], &r[2], &r[3]) != 0 && (r[2] & bit_SHSTK) != 0;
}

// Applies one instruction to the registers. It knows the integer instructions that compilers begin functions
// with, and refuses all others.
class Prologue::Decoder {
 public:
  Decoder(std::string_view instruction, Prologue& registers)
      : code_(instruction, false), now_(registers.now_) {}

  bool run() {
    if (code_.bytes == kEndbr64) return true;
    const size_t prefix_count = code_.operands - 1 - code_.map - (code_.rex != 0 ? 1 : 0);
    if (code_.is_vector || code_.map > 1) return false;
    prefixes_ = code_.bytes.substr(0, prefix_count);
    if (code_.map == 1 && code_.opcode == 0x1f)
      return code_.extension() == 0 && prefixes_.find_first_not_of("\x2e\x66") == std::string_view::npos;
    if (prefixes_.find_first_not_of("\x64\x66") != std::string_view::npos) return false;
    return code_.map == 0 ? run_one_byte() : run_two_bytes();
  }

  [[nodiscard]] bool reads_by_address() const { return reads_by_address_; }

 private:
  static constexpr uint8_t kAdd = 0;
  static constexpr uint8_t kSubtract = 5;
  static constexpr uint8_t kCompare = 7;

  bool run_one_byte() {
    const uint8_t opcode = code_.opcode;
    const bool is_byte = (opcode & 1) == 0;
    if (opcode < 0x40 && (opcode & 7) < 6) return run_arithmetic();
    if ((opcode & 0xf0) == 0xb0) return lose((opcode & 7) | ((code_.rex & 1) << 3), opcode < 0xb8);
    switch (opcode) {
      case 0x63:  // movsxd
        return read_operand() && lose(code_.reg());
      case 0x69:  // imul
      case 0x6b:
        return read_operand() && lose(code_.reg()) && lose_flags();
      case 0x80:
      case 0x81:
      case 0x83:
        return run_with_immediate();
      case 0x84:  // test
      case 0x85:
        return read_operand() && lose_flags();
      case 0xa8:
      case 0xa9:
        return lose_flags();
      case 0x87:  // xchg
        if (!is_register() || !is_wide()) return false;
        std::swap(value(code_.reg()), value(code_.base()));
        return true;
      case 0x88:  // mov
      case 0x89:
        return !is_byte && is_register() && is_wide() ? copy(code_.base(), code_.reg())
                                                      : write_operand(is_byte);
      case 0x8a:
      case 0x8b:
        if (!is_byte && is_register() && is_wide()) return copy(code_.reg(), code_.base());
        return read_operand() && lose(code_.reg(), is_byte);
      case 0xc6:
      case 0xc7:
        return code_.extension() == 0 && write_operand(is_byte);
      case 0x8d:  // lea
        if (is_register()) return false;
        if (!is_wide() || code_.lacks_base() || code_.has_index()) return lose(code_.reg());
        return copy(code_.reg(), code_.base(), code_.displacement());
      case 0x90:
        return (code_.rex & 1) == 0;
      case 0x98:  // these extend the sign of ax: within it, and into dx
        return lose(0);
      case 0x99:
        return lose(2);
      case 0xc0:  // shifts
      case 0xc1:
      case 0xd0:
      case 0xd1:
      case 0xd2:
      case 0xd3:
        return write_operand(is_byte) && lose_flags();
      case 0xf6:  // test, not and neg
      case 0xf7:
        if (code_.extension() == 0) return read_operand() && lose_flags();
        return (code_.extension() == 2 || code_.extension() == 3) && write_operand(is_byte) && lose_flags();
      case 0xfe:  // inc and dec
      case 0xff:
        return code_.extension() < 2 && write_operand(is_byte) && lose_flags();
      default:
        return false;
    }
  }

  bool run_two_bytes() {
    const uint8_t opcode = code_.opcode;
    const bool is_extending_move = (opcode & 0xf6) == 0xb6;
    const bool is_conditional_move = (opcode & 0xf0) == 0x40;
    if (is_extending_move || is_conditional_move) return read_operand() && lose(code_.reg());
    if (opcode == 0xaf) return read_operand() && lose(code_.reg()) && lose_flags();  // imul
    if ((opcode & 0xf0) == 0x90) return write_operand(true);                         // setcc
    // Probes cannot read vector registers, so movaps, xorps and pxor among those change nothing.
    return (opcode == 0x28 || opcode == 0x57 || (opcode == 0xef && prefixes_ == "\x66")) && is_register();
  }

  // add, or, adc, sbb, and, sub, xor and cmp, each in six forms.
  bool run_arithmetic() {
    const bool is_byte = (code_.opcode & 1) == 0;
    const bool writes = code_.opcode >> 3 != kCompare;
    lose_flags();
    if ((code_.opcode & 4) != 0) return !writes || lose(0);
    if (!writes) return read_operand();
    return (code_.opcode & 2) != 0 ? read_operand() && lose(code_.reg(), is_byte) : write_operand(is_byte);
  }

  bool run_with_immediate() {
    const uint8_t operation = code_.extension();
    lose_flags();
    if (operation == kCompare) return read_operand();
    if (code_.opcode == 0x80 || !is_register() || !is_wide() || (operation != kAdd && operation != kSubtract))
      return write_operand(code_.opcode == 0x80);
    const int64_t number = code_.number(code_.operands + 1, code_.opcode == 0x81 ? 4 : 1);
    return copy(code_.base(), code_.base(), operation == kAdd ? number : -number);
  }

  // Memory is safe to read at a fixed place in the binary, and at the start of the thread's control block,
  // where the stack protector's value is.
  bool read_operand() {
    constexpr int32_t kControlBlockSize = 64;
    if (is_register()) return true;
    if (!code_.lacks_base() || code_.has_index()) return false;
    if (!prefixes_.contains('\x64')) return reads_by_address_ = !code_.has_sib();
    return code_.has_sib() && code_.displacement() >= 0 && code_.displacement() < kControlBlockSize;
  }

  bool write_operand(bool is_byte) { return is_register() && lose(code_.base(), is_byte); }

  bool copy(uint8_t to, uint8_t from, int64_t addend = 0) {
    // The negative of each addend must fit too.
    constexpr int64_t kLargest = INT32_MAX;
    const std::optional<Value> source = value(from);
    if (!source || std::abs(source->addend + addend) > kLargest) return lose(to);
    value(to) = Value{.word = source->word, .addend = static_cast<int32_t>(source->addend + addend)};
    return true;
  }

  // Without a REX prefix, the byte registers 4 to 7 are the second bytes of 0 to 3.
  bool lose(uint8_t number, bool is_byte = false) {
    value(is_byte && code_.rex == 0 ? number & 3 : number).reset();
    return true;
  }
  bool lose_flags() {
    now_[kFlagsWord].reset();
    return true;
  }

  std::optional<Value>& value(uint8_t number) { return now_[register_word(number)]; }
  [[nodiscard]] bool is_register() const { return code_.mod() == 3; }
  [[nodiscard]] bool is_wide() const { return (code_.rex & 8) != 0; }

  Encoding code_;
  std::array<std::optional<Value>, kRegisterWords>& now_;
  std::string_view prefixes_;
  bool reads_by_address_ = false;
};

Prologue::Prologue() {
  for (uint8_t word = 0; word < kRegisterWords; ++word) now_[word] = Value{.word = word};
}

std::optional<Prologue::Step> Prologue::step(std::string_view code, uint64_t address) {
  const std::optional<Instruction> instruction = decode_instruction(code, address, false);
  if (!instruction) return std::nullopt;
  Prologue next = *this;
  Decoder decoder(code.substr(0, instruction->size), next);
  if (!decoder.run()) return std::nullopt;
  // The stack may only grow. A signal could overwrite what it had given up.
  const std::optional<Value> stack = next.now_[kStackPointerWord];
  if (!stack || stack->word != kStackPointerWord || stack->addend > 0) return std::nullopt;
  *this = next;
  return Step{.size = instruction->size,
              .reads = decoder.reads_by_address() ? instruction->reference : std::nullopt};
}

std::optional<Prologue::Value> Prologue::first_value(uint8_t word) const {
  const auto in = [&](uint8_t holder) -> std::optional<Value> {
    const std::optional<Value>& held = now_[holder];
    if (!held || held->word != word) return std::nullopt;
    return Value{.word = holder, .addend = -held->addend};
  };
  std::optional<Value> found = in(word);
  for (uint8_t holder = 0; !found && holder < kRegisterWords; ++holder) found = in(holder);
  return found;
}

std::vector<PossibleReference> possible_references(std::string_view code, uint64_t address, uint64_t first,
                                                   const std::vector<uint8_t>& marks, bool is_relocated) {
  std::vector<PossibleReference> found;
  const auto* const bytes = reinterpret_cast<const uint8_t*>(code.data());
  const uint8_t* const marked = marks.data();
  const uint64_t count = marks.size();
  const size_t size = code.size();
  // This runs over all the code of a binary, so it looks at an opcode only when the number after it fits.
  for (size_t at = 1; at + sizeof(int32_t) <= size; ++at) {
    int32_t number = 0;
    std::memcpy(&number, bytes + at, sizeof(number));
    const uint64_t relative = address + at + sizeof(number) + number - first;
    const uint64_t absolute = static_cast<uint32_t>(number) - first;
    if (absolute < count && marked[absolute] != 0 && !is_relocated)
      found.push_back({.opcode = address + at - 1, .target = first + absolute});
    if (relative >= count || marked[relative] == 0) continue;
    const uint8_t last = bytes[at - 1];
    const uint8_t earlier = at > 1 ? bytes[at - 2] : 0;
    const bool is_branch = last == 0xe8 || last == 0xe9 || (earlier == 0x0f && (last & 0xf0) == 0x80);
    const bool is_lea = earlier == 0x8d && (last & 0xc7) == 5;
    const bool is_xbegin = earlier == 0xc7 && last == 0xf8;
    if (is_branch || is_lea || is_xbegin)
      found.push_back({.opcode = address + at - 1, .target = first + relative});
  }
  constexpr uint64_t kShortReach = 130;
  const uint64_t begin = std::max(address + kShortReach, first) - kShortReach - address;
  const uint64_t end = std::min(std::max(first + count + kShortReach, address) - address, uint64_t{size});
  for (size_t at = begin; at + 1 < end; ++at) {
    const uint64_t target = address + at + 2 + static_cast<int8_t>(bytes[at + 1]) - first;
    if (target >= count || marked[target] == 0) continue;
    const bool is_loop = (bytes[at] & 0xfc) == 0xe0;
    if (is_short_branch(bytes[at]) || is_loop)
      found.push_back({.opcode = address + at, .target = first + target, .is_short = true});
  }
  return found;
}

}  // namespace sonde::arch

#include "arch/spills.h"

#include <algorithm>
#include <set>

#include "arch/arch.h"
#include "arch/instructions.h"
#include "arch/x86_64/encoding.h"
#include "base/bytes.h"

namespace sonde::arch {
namespace {

using Source = Spills::Source;

constexpr uint8_t kRegisterCount = 16;

uint32_t offset_of(uint8_t number) { return register_word(number) * kWord; }

class Tracer {
 public:
  Tracer() {
    for (uint8_t number = 0; number < kRegisterCount; ++number)
      set(number, Source{.offset = offset_of(number)});
  }

  bool step(const Encoding& code) {
    if (code.bytes == kEndbr64) return true;
    const bool has_segment = code.bytes.starts_with('\x64') || code.bytes.starts_with('\x65');
    if (code.is_vector || code.map > 1 || has_segment) return false;
    return code.map == 0 ? one_byte(code) : two_bytes(code);
  }

  Spills spills;

 private:
  static uint32_t width(const Encoding& code) {
    if ((code.opcode & 1) == 0) return 1;
    return (code.rex & 8) != 0 ? kWord : (code.bytes.starts_with('\x66') ? 2 : 4);
  }

  bool one_byte(const Encoding& code) {
    const bool is_register = code.mod() == 3;
    // Without a REX prefix, the byte registers 4 to 7 are the second bytes of 0 to 3.
    const bool has_high_byte =
        (code.opcode & 1) == 0 && code.rex == 0 && (code.reg() >= 4 || (is_register && code.base() >= 4));
    if ((code.opcode & 0xf8) == 0x50) {  // push
      const std::optional<Source> pushed = get((code.opcode & 7) | ((code.rex & 1) << 3));
      return move_stack(-int64_t{kWord}) && store(get(Encoding::kSp), pushed, kWord);
    }
    switch (code.opcode) {
      case 0x88:  // mov
      case 0x89:
        if (has_high_byte) return false;
        return is_register ? set(code.base(), low(get(code.reg()), width(code)))
                           : store(address(code), get(code.reg()), width(code));
      case 0x8a:
      case 0x8b:
        return !has_high_byte && set(code.reg(), operand(code, width(code)));
      case 0x8d:  // lea
        return set(code.reg(), low(address(code), width(code)));
      case 0xc6:  // mov of a number
      case 0xc7:
        return !is_register && store(address(code), std::nullopt, width(code));
      case 0x24:  // and with 1, which leaves a bool as it is
        return code.byte(code.operands) == 1 && set(0, low(get(0), 1));
      case 0x80:
        return is_register && code.extension() == 4 && code.byte(code.operands + 1) == 1 &&
               (code.rex != 0 || code.base() < 4) && set(code.base(), low(get(code.base()), 1));
      case 0x81:  // sub from the stack pointer
      case 0x83:
        return is_register && code.extension() == 5 && code.base() == Encoding::kSp &&
               move_stack(-int64_t{code.number(code.operands + 1, code.opcode == 0x81 ? 4 : 1)});
      default:
        return false;
    }
  }

  // Probes cannot read vector registers, so only what these overwrite matters.
  bool two_bytes(const Encoding& code) {
    if (code.opcode == 0x10 || code.opcode == 0x28) return true;
    if (code.opcode != 0x11 && code.opcode != 0x29) return false;
    const uint32_t size =
        code.bytes.starts_with('\xf3') ? 4 : (code.bytes.starts_with('\xf2') ? kWord : 2 * kWord);
    return code.mod() == 3 || store(address(code), std::nullopt, size);
  }

  static std::optional<Source> low(std::optional<Source> source, uint32_t size) {
    if (source) source->size = std::min(source->size, size);
    return source;
  }

  static bool is_on_stack(const std::optional<Source>& address) {
    return address && !address->is_loaded && address->offset == kStackPointer;
  }

  [[nodiscard]] std::optional<Source> get(uint8_t number) const {
    const auto found = spills.registers.find(offset_of(number));
    return found == spills.registers.end() ? std::nullopt : std::optional(found->second);
  }

  bool set(uint8_t number, const std::optional<Source>& source) {
    spills.registers.erase(offset_of(number));
    if (source) spills.registers[offset_of(number)] = *source;
    return true;
  }

  bool move_stack(int64_t bytes) {
    std::optional<Source> top = get(Encoding::kSp);
    if (!is_on_stack(top)) return false;
    top->addend += bytes;
    return set(Encoding::kSp, top);
  }

  [[nodiscard]] std::optional<Source> address(const Encoding& code) const {
    std::optional<Source> base = code.lacks_base() || code.has_index() ? std::nullopt : get(code.base());
    if (!base || base->size != kWord || base->is_loaded) return std::nullopt;
    base->addend += code.displacement();
    return base;
  }

  [[nodiscard]] std::optional<Source> operand(const Encoding& code, uint32_t size) const {
    if (code.mod() == 3) return low(get(code.base()), size);
    std::optional<Source> place = address(code);
    if (is_on_stack(place) && place->addend < 0) {
      const auto slot = spills.slots.find(place->addend);
      return slot == spills.slots.end() ? std::nullopt : low(slot->second, size);
    }
    if (place) place->is_loaded = true;
    return low(place, size);
  }

  // Each byte of the function's own frame may be written once. Anything more is the work of its body.
  bool store(const std::optional<Source>& place, const std::optional<Source>& value, uint32_t size) {
    if (!is_on_stack(place) || place->addend + size > 0) return false;
    for (uint32_t i = 0; i < size; ++i) {
      if (!written_.insert(place->addend + i).second) return false;
    }
    if (value) spills.slots[place->addend] = *low(value, size);
    return true;
  }

  std::set<int64_t> written_;
};

}  // namespace

Spills trace_spills(std::string_view code) {
  Tracer tracer;
  for (const std::string_view instruction : decode_instructions(code, false)) {
    if (!tracer.step(Encoding(instruction, false))) break;
    tracer.spills.length += instruction.size();
  }
  return tracer.spills;
}

// The test is a cmp with a limit in the goroutine, and a jbe. Before Go 1.17 the goroutine is first loaded
// from the thread's storage.
uint32_t go_stack_check_size(std::string_view code) {
  uint32_t size = 0;
  std::optional<uint8_t> loaded;
  bool has_compared = false;
  for (const std::string_view instruction : decode_instructions(code, false)) {
    const Encoding each(instruction, false);
    size += instruction.size();
    const bool is_long_jump = each.map == 1 && (each.opcode & 0xf0) == 0x80;
    const uint8_t opcode = is_long_jump ? each.opcode - 0x10 : each.opcode;
    if (each.map == 1 && !is_long_jump ? opcode == 0x1f : opcode == 0x90) continue;  // a nop, for alignment
    if (has_compared) return opcode == 0x76 ? size : 0;
    if (opcode == 0x8b && instruction.starts_with('\x64')) loaded = each.reg();
    has_compared =
        opcode == 0x3b && each.mod() == 1 && (offset_of(each.base()) == kGoroutine || each.base() == loaded);
    // A large frame's size is first taken from a copy of the stack pointer, which may wrap around.
    const bool prepares =
        opcode == 0x8b || opcode == 0x89 || opcode == 0x8d || opcode == 0x81 || opcode == 0x72;
    if (!has_compared && !prepares) break;
  }
  return 0;
}

}  // namespace sonde::arch

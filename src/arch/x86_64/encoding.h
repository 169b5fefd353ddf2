#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "arch/arch.h"
#include "base/bytes.h"

namespace sonde::arch {

inline constexpr std::string_view kEndbr64 = "\xf3\x0f\x1e\xfa";

// The parts of an instruction, named as in volume 2, chapter 2 of Intel's manual.
struct Encoding {
  Encoding(std::string_view its_bytes, bool its_32_bit) : bytes(its_bytes), is_32_bit(its_32_bit) {
    constexpr std::string_view kPrefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    size_t at = std::min(bytes.find_first_not_of(kPrefixes), bytes.size());
    if (!is_32_bit && (byte(at) & 0xf0) == 0x40) rex = byte(at++);
    const uint8_t first = byte(at);
    is_vector = (first == 0xc4 || first == 0xc5 || first == 0x62) && (!is_32_bit || byte(at + 1) >= 0xc0);
    if (is_vector) {
      map = first == 0xc5 ? 1 : byte(at + 1) & (first == 0x62 ? 0x07 : 0x1f);
      at += first == 0xc5 ? 2 : (first == 0xc4 ? 3 : 4);
    } else if (first == 0x0f) {
      map = byte(at + 1) == 0x38 ? 2 : (byte(at + 1) == 0x3a ? 3 : 1);
      at += map == 1 ? 1 : 2;
    }
    opcode = byte(at);
    operands = at + 1;
  }

  [[nodiscard]] uint8_t byte(size_t index) const { return read_as<uint8_t>(bytes, index); }
  // These mean something only where the opcode has a ModR/M byte.
  [[nodiscard]] uint8_t mod() const { return byte(operands) >> 6; }
  [[nodiscard]] uint8_t extension() const { return (byte(operands) >> 3) & 7; }
  [[nodiscard]] uint8_t reg() const { return extension() | ((rex & 4) << 1); }
  [[nodiscard]] bool has_sib() const { return mod() != 3 && (byte(operands) & 7) == 4; }
  [[nodiscard]] uint8_t base() const { return (byte(operands + (has_sib() ? 1 : 0)) & 7) | ((rex & 1) << 3); }
  [[nodiscard]] bool lacks_base() const { return mod() == 0 && (base() & 7) == 5; }
  [[nodiscard]] uint8_t index() const { return ((byte(operands + 1) >> 3) & 7) | ((rex & 2) << 2); }
  [[nodiscard]] bool has_index() const { return has_sib() && index() != kSp; }
  [[nodiscard]] size_t displacement_at() const { return operands + (has_sib() ? 2 : 1); }
  [[nodiscard]] size_t displacement_size() const {
    return mod() == 2 || lacks_base() ? 4 : (mod() == 1 ? 1 : 0);
  }
  [[nodiscard]] int32_t number(size_t at, size_t size) const {
    return size == 4 ? read_as<int32_t>(bytes, at) : (size == 1 ? read_as<int8_t>(bytes, at) : 0);
  }
  [[nodiscard]] int32_t displacement() const { return number(displacement_at(), displacement_size()); }

  static constexpr uint8_t kSp = 4;
  static constexpr uint8_t kBp = 5;

  std::string_view bytes;
  bool is_32_bit;
  bool is_vector = false;  // it has a VEX or EVEX prefix
  uint8_t rex = 0;
  uint8_t map = 0;  // 0 for opcodes of one byte, then 0f, 0f 38 and 0f 3a
  uint8_t opcode = 0;
  size_t operands = 0;
};

// The word of struct pt_regs that holds the register which instructions know by that number.
inline uint8_t register_word(uint8_t number) {
  constexpr std::array<std::string_view, 16> kEncoded{"ax", "cx", "dx",  "bx",  "sp",  "bp",  "si",  "di",
                                                      "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};
  return register_offset(kEncoded[number]).value_or(0) / sizeof(uint64_t);
}

}  // namespace sonde::arch

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace sonde::arch {

// An instruction of A64, as the Arm Architecture Reference Manual's chapter C4 lays it out.
struct Encoding {
  static constexpr uint32_t kSize = 4;
  static constexpr uint32_t kFrame = 29;
  static constexpr uint32_t kLink = 30;
  static constexpr uint32_t kStackOrZero = 31;

  // A load or a store of one or two registers, at a register plus a number.
  struct Access {
    bool is_load = false;
    bool is_vector = false;
    uint32_t size = 0;  // of each register
    std::optional<uint32_t> second;
    int64_t offset = 0;
    int64_t base_change = 0;
  };

  explicit Encoding(std::string_view code, size_t at = 0) : word(read_as<uint32_t>(code, at)) {}

  [[nodiscard]] bool is(uint32_t mask, uint32_t pattern) const { return (word & mask) == pattern; }
  [[nodiscard]] uint32_t bits(uint32_t lowest, uint32_t count) const {
    return (word >> lowest) & ((1U << count) - 1);
  }
  [[nodiscard]] int64_t signed_bits(uint32_t lowest, uint32_t count) const {
    return static_cast<int64_t>(extend_bits(word >> lowest, count, true));
  }
  [[nodiscard]] uint32_t rd() const { return bits(0, 5); }  // or the register that is loaded or stored
  [[nodiscard]] uint32_t rn() const { return bits(5, 5); }
  [[nodiscard]] uint32_t rm() const { return bits(16, 5); }

  [[nodiscard]] bool is_hint() const { return is(0xfffff01f, 0xd503201f); }  // nop, bti, paciasp and the like
  [[nodiscard]] bool is_move() const { return is(0x7fe0ffe0, 0x2a0003e0); }  // rd = rm, without sp
  // What `add rd, rn, number` or `sub` adds, with 64 bits.
  [[nodiscard]] std::optional<int64_t> addend() const {
    if (!is(0xbf800000, 0x91000000)) return std::nullopt;
    const int64_t number = int64_t{bits(10, 12)} << (12 * bits(22, 1));
    return bits(30, 1) != 0 ? -number : number;
  }
  // What `adr` or `adrp` at that address gives.
  [[nodiscard]] std::optional<uint64_t> relative_address(uint64_t address) const {
    if (!is(0x1f000000, 0x10000000)) return std::nullopt;
    const auto distance = static_cast<uint64_t>((signed_bits(5, 19) * 4) + bits(29, 2));
    return is_page() ? (address & ~uint64_t{4095}) + (distance << 12) : address + distance;
  }
  [[nodiscard]] bool is_page() const { return is(0x9f000000, 0x90000000); }

  [[nodiscard]] std::optional<Access> access() const {
    Access found{.is_load = bits(22, 1) != 0, .is_vector = bits(26, 1) != 0};
    uint32_t mode = 0;  // 1: the base changes afterwards; 3: before
    if (is(0x3a000000, 0x28000000)) {
      found.size = 4U << (found.is_vector ? bits(30, 2) : bits(31, 1));
      found.second = bits(10, 5);
      found.offset = signed_bits(15, 7) * found.size;
      mode = bits(23, 2);
    } else if (is(0x3b000000, 0x39000000) || is(0x3b200000, 0x38000000)) {
      found.size = found.is_vector && bits(23, 1) != 0 ? 16 : 1U << bits(30, 2);
      found.is_load |= !found.is_vector && bits(23, 1) != 0;
      const bool is_scaled = bits(24, 1) != 0;
      found.offset = is_scaled ? int64_t{bits(10, 12)} * found.size : signed_bits(12, 9);
      mode = is_scaled ? 0 : bits(10, 2);
    } else {
      return std::nullopt;
    }
    if (mode % 2 == 1) found.base_change = found.offset;
    if (mode == 1) found.offset = 0;
    return found;
  }

  uint32_t word;
};

}  // namespace sonde::arch

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// What differs from one processor to the next. The headers of this folder declare it, and a folder for
// each architecture defines it. No other source names a register, an instruction or a page size.
#if defined(__x86_64__)
#include "arch/x86_64/constants.h"
#elif defined(__aarch64__)
#include "arch/arm64/constants.h"
#else
#error "sonde has not been ported to this architecture"
#endif

namespace sonde::arch {

// The offset in struct pt_regs of a register, by the name that reg() takes, and all such names.
std::optional<uint32_t> register_offset(std::string_view name);
std::span<const std::string_view> register_names();

// The same by its number in DWARF; nothing for a register that struct pt_regs lacks.
std::optional<uint32_t> dwarf_register_offset(uint64_t number);
// Whether a function must leave the register of that DWARF number as it found it.
bool is_callee_saved(uint64_t number);

// Whether a struct pt_regs is that of a 32-bit program.
constexpr bool runs_32_bit_code(std::span<const uint64_t, kRegisterWords> registers) {
  return (registers[kMode / sizeof(uint64_t)] & kModeMaskOf32Bits) == kModeOf32Bits;
}

// Of the running kernel.
uint64_t page_size();

}  // namespace sonde::arch

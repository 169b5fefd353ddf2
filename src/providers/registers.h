#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "providers/family.h"

namespace sonde::providers {

// Offsets in struct pt_regs on x86-64.
namespace reg {
inline constexpr uint32_t kR10 = 56;
inline constexpr uint32_t kR9 = 64;
inline constexpr uint32_t kR8 = 72;
inline constexpr uint32_t kAx = 80;
inline constexpr uint32_t kCx = 88;
inline constexpr uint32_t kDx = 96;
inline constexpr uint32_t kSi = 104;
inline constexpr uint32_t kDi = 112;
inline constexpr uint32_t kIp = 128;
inline constexpr uint32_t kSp = 152;

inline constexpr std::array kCallArguments{kDi, kSi, kDx, kCx, kR8, kR9};
inline constexpr std::array kSyscallArguments{kDi, kSi, kDx, kR10, kR8, kR9};
}  // namespace reg

// A register or a part of one, by its name in assembly: "rax", "r8d", "ah".
std::optional<Place> assembly_register(std::string_view name);
std::optional<uint32_t> dwarf_register_offset(uint32_t number);

// argN or retval, of the type uint64.
Argument plain_argument(std::string name, Place place, const Environment& env);
// What a probe on the entry or the return of a function finds in the registers.
void describe_call_registers(bool is_return, const Environment& env, Context& context);

}  // namespace sonde::providers

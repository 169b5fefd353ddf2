#include <algorithm>
#include <cctype>

#include "arch/arch.h"

namespace sonde::arch {
namespace {

// In the order of struct pt_regs.
constexpr std::array<std::string_view, kRegisterWords> kRegisters{
    "r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
    "cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss"};

constexpr std::array<std::string_view, kDwarfRegisters> kInDwarf{"ax",  "dx",  "cx",  "bx",  "si",  "di",
                                                                 "bp",  "sp",  "r8",  "r9",  "r10", "r11",
                                                                 "r12", "r13", "r14", "r15", "ip"};

}  // namespace

std::optional<uint32_t> register_offset(std::string_view name) {
  if (name == "orig_rax") name = "orig_ax";
  if (name == "pc") name = "ip";
  if (name == "eflags") name = "flags";
  if (name.size() == 3 && name[0] == 'r' && std::isdigit(static_cast<unsigned char>(name[1])) == 0)
    name.remove_prefix(1);
  const auto* found = std::ranges::find(kRegisters, name);
  if (found == kRegisters.end()) return std::nullopt;
  return (found - kRegisters.begin()) * sizeof(uint64_t);
}

std::span<const std::string_view> register_names() { return kRegisters; }

std::optional<uint32_t> dwarf_register_offset(uint64_t number) {
  static constexpr auto kOffsets = [] {
    std::array<uint32_t, kDwarfRegisters> offsets{};
    for (size_t i = 0; i < offsets.size(); ++i)
      offsets[i] = (std::ranges::find(kRegisters, kInDwarf[i]) - kRegisters.begin()) * sizeof(uint64_t);
    return offsets;
  }();
  return number < kOffsets.size() ? std::optional(kOffsets[number]) : std::nullopt;
}

bool is_callee_saved(uint64_t number) {
  constexpr std::array<uint64_t, 6> kSaved{3, 6, 12, 13, 14, 15};  // bx, bp and r12 to r15
  return std::ranges::count(kSaved, number) != 0;
}

}  // namespace sonde::arch

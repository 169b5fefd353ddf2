#include <algorithm>
#include <string>

#include "arch/arch.h"

namespace sonde::arch {
namespace {

// In the order of struct pt_regs, which DWARF's numbers follow as far as they go.
constexpr auto kRegisters = std::to_array<std::string_view>(
    {"r0",  "r1",  "r2",  "r3",  "r4",  "r5",  "r6",  "r7",  "r8",  "r9",    "r10", "r11",
     "r12", "r13", "r14", "r15", "r16", "r17", "r18", "r19", "r20", "r21",   "r22", "r23",
     "r24", "r25", "r26", "r27", "r28", "r29", "r30", "sp",  "pc",  "pstate"});

}  // namespace

std::optional<uint32_t> register_offset(std::string_view name) {
  if (name == "ip") name = "pc";
  if (name == "fp") name = "r29";
  if (name == "lr") name = "r30";
  const std::string plain = name.starts_with('x') ? "r" + std::string(name.substr(1)) : std::string(name);
  const auto* found = std::ranges::find(kRegisters, plain);
  if (found == kRegisters.end()) return std::nullopt;
  return (found - kRegisters.begin()) * sizeof(uint64_t);
}

std::span<const std::string_view> register_names() { return kRegisters; }

std::optional<uint32_t> dwarf_register_offset(uint64_t number) {
  return number < kDwarfRegisters ? std::optional<uint32_t>(number * sizeof(uint64_t)) : std::nullopt;
}

bool is_callee_saved(uint64_t number) { return number >= 19 && number <= kDwarfFramePointer; }

}  // namespace sonde::arch

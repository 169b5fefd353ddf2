#include "providers/registers.h"

#include <algorithm>

namespace sonde::providers {
namespace {

// In the order of struct pt_regs.
constexpr std::array<std::string_view, 21> kRegisters{"r15", "r14",     "r13", "r12", "bp",    "bx", "r11",
                                                      "r10", "r9",      "r8",  "ax",  "cx",    "dx", "si",
                                                      "di",  "orig_ax", "ip",  "cs",  "flags", "sp", "ss"};

std::optional<Place> register_part(std::string_view name, uint32_t size, uint32_t skipped = 0) {
  const std::optional<uint32_t> offset = register_offset(name);
  if (!offset) return std::nullopt;
  return Place{.offset = *offset + skipped, .size = size};
}

}  // namespace

std::optional<uint32_t> register_offset(std::string_view name) {
  if (name == "orig_rax") name = "orig_ax";
  if (name == "eflags") name = "flags";
  if (name.size() == 3 && name[0] == 'r' && !starts_with_digit(name.substr(1))) name.remove_prefix(1);
  const auto* found = std::ranges::find(kRegisters, name);
  if (found == kRegisters.end()) return std::nullopt;
  return (found - kRegisters.begin()) * sizeof(uint64_t);
}

std::vector<std::string> register_names() { return {kRegisters.begin(), kRegisters.end()}; }

std::optional<Place> assembly_register(std::string_view name) {
  if (name.size() < 2) return std::nullopt;
  const std::string_view stem = name.substr(0, name.size() - 1);
  if (name[0] == 'r' && starts_with_digit(name.substr(1))) {
    if (name.back() == 'd') return register_part(stem, 4);
    if (name.back() == 'w') return register_part(stem, 2);
    if (name.back() == 'b' || name.back() == 'l') return register_part(stem, 1);
    return register_part(name, 8);
  }
  if (name[0] == 'r') return register_part(name.substr(1), 8);
  if (name[0] == 'e') return register_part(name.substr(1), 4);
  if (name.back() != 'l' && name.back() != 'h') return register_part(name, 2);
  return register_part(stem.size() == 1 ? std::string(stem) + "x" : std::string(stem), 1,
                       name.back() == 'h' ? 1 : 0);
}

std::optional<uint32_t> dwarf_register_offset(uint32_t number) {
  constexpr std::array kNumbered{"ax", "dx", "cx",  "bx",  "si",  "di",  "bp",  "sp",
                                 "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};
  return number < kNumbered.size() ? register_offset(kNumbered.at(number)) : std::nullopt;
}

Argument plain_argument(std::string name, Place place, const Environment& env) {
  return {.name = std::move(name), .type = env.integer(8, false), .place = place};
}

void describe_call_registers(bool is_return, const Environment& env, Context& context) {
  context.has_registers = true;
  if (is_return) {
    context.retval = plain_argument("retval", {.offset = reg::kAx}, env);
    return;
  }
  for (const uint32_t offset : reg::kCallArguments) {
    context.numbered.push_back(
        plain_argument(fmt::format("arg{}", context.numbered.size()), {.offset = offset}, env));
  }
}

}  // namespace sonde::providers

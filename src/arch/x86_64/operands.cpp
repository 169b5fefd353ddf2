#include "arch/operands.h"

#include <algorithm>
#include <cctype>

#include "arch/arch.h"
#include "base/text.h"

namespace sonde::arch {
namespace {

std::optional<Operand> register_part(std::string_view name, uint32_t size, uint32_t skipped = 0) {
  const std::optional<uint32_t> offset = register_offset(name);
  if (!offset) return std::nullopt;
  return Operand{.base = *offset + skipped, .size = size};
}

// A register or a part of one, by its name in assembly: "rax", "r8d", "ah".
std::optional<Operand> assembly_register(std::string_view name) {
  if (name.size() < 2) return std::nullopt;
  const std::string_view stem = name.substr(0, name.size() - 1);
  if (name[0] == 'r' && std::isdigit(static_cast<unsigned char>(name[1])) != 0) {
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

std::optional<Operand> parse_register(std::string_view text) {
  text = trim(text);
  return text.starts_with('%') ? assembly_register(text.substr(1)) : std::nullopt;
}

// "displacement(base,index,scale)", where any of them may be missing.
std::optional<Operand> parse_memory(std::string_view text, uint64_t address, const SymbolFinder& find) {
  const size_t open = std::min(text.find('('), text.size());
  const std::optional<Sum> sum = parse_sum(text.substr(0, open), find);
  if (text.empty() || !sum || (open < text.size() && !text.ends_with(')'))) return std::nullopt;
  std::string_view inside = open < text.size() ? text.substr(open + 1, text.size() - open - 2) : "";
  const auto next_part = [&] {
    const std::string_view part = inside.substr(0, inside.find(','));
    inside.remove_prefix(std::min(part.size() + 1, inside.size()));
    return trim(part);
  };
  const std::string_view base = next_part();
  const std::string_view index = next_part();
  const std::string_view scale = next_part();

  Operand operand{.kind = Operand::Kind::kMemory, .displacement = sum->value};
  if (base.empty() || (base == "%rip" && sum->has_symbol)) {
    // The probe's own address tells where the binary was loaded.
    operand.base = kInstructionPointer;
    operand.displacement = sum->value - address;
  } else if (const std::optional<Operand> found = parse_register(base)) {
    operand.base = found->base;
  } else {
    return std::nullopt;
  }
  if (index.empty()) return operand;
  const std::optional<Operand> found = parse_register(index);
  operand.scale = scale.empty() ? 1 : to_unsigned(scale).value_or(0);
  if (!found || operand.scale == 0) return std::nullopt;
  operand.index = found->base;
  return operand;
}

}  // namespace

std::optional<Operand> parse_operand(std::string_view text, uint64_t address, const SymbolFinder& find) {
  if (text.starts_with('%')) return parse_register(text);
  if (!text.starts_with('$')) return parse_memory(text, address, find);
  const std::optional<Sum> sum = parse_sum(text.substr(1), find);
  if (!sum) return std::nullopt;
  return Operand{.kind = Operand::Kind::kImmediate, .displacement = sum->value};
}

}  // namespace sonde::arch

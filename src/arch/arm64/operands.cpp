#include "arch/operands.h"

#include "arch/arch.h"
#include "base/text.h"

namespace sonde::arch {
namespace {

// "x3", "w3" or "sp".
std::optional<Operand> parse_register(std::string_view text) {
  const bool is_half = text.starts_with('w');
  if (!is_half && !text.starts_with('x') && text != "sp") return std::nullopt;
  const std::optional<uint32_t> offset =
      register_offset(is_half ? "x" + std::string(text.substr(1)) : std::string(text));
  return offset ? std::optional(Operand{.base = *offset, .size = is_half ? 4U : 8U}) : std::nullopt;
}

std::optional<uint64_t> parse_number(std::string_view text, const SymbolFinder& find) {
  if (text.starts_with('#') || text.starts_with('$')) text.remove_prefix(1);
  // A symbol's place in its page, which is the same wherever the binary was loaded.
  constexpr std::string_view kInPage = ":lo12:";
  const bool is_in_page = text.starts_with(kInPage);
  const std::optional<Sum> sum = parse_sum(text.substr(is_in_page ? kInPage.size() : 0), find);
  if (text.empty() || !sum || sum->has_symbol != is_in_page) return std::nullopt;
  return is_in_page ? sum->value % kSmallestPage : sum->value;
}

// "base", "base,number", "base,index" or "base,index,lslSHIFT", without spaces.
std::optional<Operand> parse_memory(std::string_view inside, const SymbolFinder& find) {
  const std::vector<std::string_view> parts = split(inside, ',');
  std::optional<Operand> operand =
      parts.empty() || parts.size() > 3 ? std::nullopt : parse_register(parts[0]);
  if (!operand) return std::nullopt;
  operand->kind = Operand::Kind::kMemory;
  if (parts.size() == 1) return operand;
  if (const std::optional<Operand> index = parse_register(parts[1]); index && index->size == 8) {
    std::optional<uint64_t> shift = 0;
    if (parts.size() == 3)
      shift = parts[2].starts_with("lsl") ? parse_number(parts[2].substr(3), find) : std::nullopt;
    if (!shift || *shift > 3) return std::nullopt;
    operand->index = index->base;
    operand->scale = 1U << *shift;
    return operand;
  }
  const std::optional<uint64_t> displacement = parse_number(parts[1], find);
  if (!displacement || parts.size() != 2) return std::nullopt;
  operand->displacement = *displacement;
  return operand;
}

}  // namespace

std::optional<Operand> parse_operand(std::string_view text, uint64_t /*address*/, const SymbolFinder& find) {
  if (text.starts_with('[') && text.ends_with(']'))
    return parse_memory(text.substr(1, text.size() - 2), find);
  if (const std::optional<Operand> found = parse_register(text)) return found;
  const std::optional<uint64_t> number = text == "xzr" || text == "wzr" ? 0 : parse_number(text, find);
  return number ? std::optional(Operand{.kind = Operand::Kind::kImmediate, .displacement = *number})
                : std::nullopt;
}

}  // namespace sonde::arch

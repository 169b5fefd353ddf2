#include "providers/user/usdt_arguments.h"

#include <algorithm>

#include "arch/operands.h"
#include "base/bytes.h"
#include "base/text.h"

namespace sonde::providers {
namespace {

// "[[-]size[f]@]operand"
std::optional<Place> parse_place(std::string_view text, const host::Binary& binary, uint64_t address) {
  const bool has_size = text.contains('@');
  std::string_view width = has_size ? text.substr(0, text.find('@')) : "";
  const std::string_view operand = text.substr(has_size ? width.size() + 1 : 0);
  const bool is_signed = width.starts_with('-');
  if (is_signed) width.remove_prefix(1);
  if (width.ends_with('f')) width.remove_suffix(1);  // a floating-point number, read as its bits
  const uint64_t word = binary.is_32_bit ? 4 : 8;
  const uint64_t size = has_size ? to_unsigned(width).value_or(0) : word;
  if (size != 1 && size != 2 && size != 4 && size != 8) return std::nullopt;

  const std::optional<arch::Operand> found =
      arch::parse_operand(operand, address, [&](std::string_view name) -> std::optional<uint64_t> {
        const host::Binary::Symbol* symbol = binary.find(name);
        return symbol != nullptr ? std::optional(symbol->address) : std::nullopt;
      });
  if (!found) return std::nullopt;
  Place place{.offset = found->base,
              .size = std::min<uint32_t>(found->size, size),
              .is_signed = is_signed,
              .displacement = static_cast<int64_t>(found->displacement),
              .index_offset = found->index,
              .scale = found->scale};
  if (found->kind == arch::Operand::Kind::kImmediate) {
    place.kind = Place::Kind::kImmediate;
    place.displacement = static_cast<int64_t>(extend_bits(found->displacement, size * 8, is_signed));
  } else if (found->kind == arch::Operand::Kind::kMemory) {
    place.kind = Place::Kind::kMemory;
    place.space = types::Space::kUser;
  }
  return place;
}

}  // namespace

std::vector<Argument> parse_usdt_arguments(std::string_view text, const host::Binary& binary,
                                           uint64_t address, types::Type type) {
  std::vector<Argument> arguments;
  for (const std::string& operand : arch::split_operands(text)) {
    Argument argument{.name = fmt::format("arg{}", arguments.size()), .type = type};
    if (const std::optional<Place> place = parse_place(operand, binary, address)) {
      argument.place = *place;
    } else {
      argument.place.kind = Place::Kind::kUnavailable;
      argument.why_unavailable = fmt::format(
          "the probe has it at '{}': a vector register, a stripped symbol or another place that BPF cannot "
          "read",
          operand);
    }
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

void even_out_arguments(sites::Matches& matches) {
  if (matches.empty()) return;
  const auto count = [](const sites::Match& match) { return std::ranges::count(match.arguments, '@'); };
  const auto most = count(*std::ranges::max_element(matches, {}, count));
  for (sites::Match& match : matches) {
    for (auto own = count(match); own < most; ++own) match.arguments += " 8@$0";
  }
}

}  // namespace sonde::providers

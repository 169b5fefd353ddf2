#include "providers/user/usdt_arguments.h"

#include <algorithm>

#include "base/text.h"
#include "providers/registers.h"

namespace sonde::providers {
namespace {

// A sum of numbers and at most one symbol, such as "-8" or "table+16".
struct Sum {
  uint64_t value = 0;
  bool has_symbol = false;
};

std::optional<Sum> parse_sum(std::string_view text, const host::Binary& binary) {
  Sum sum;
  while (!text.empty()) {
    const bool is_negative = text[0] == '-';
    if (is_negative || text[0] == '+') text.remove_prefix(1);
    const std::string_view term = text.substr(0, text.find_first_of("+-"));
    text.remove_prefix(term.size());
    if (const auto number = term.starts_with("0x") ? to_unsigned(term.substr(2), 16) : to_unsigned(term)) {
      sum.value += is_negative ? 0 - *number : *number;
      continue;
    }
    const host::Binary::Symbol* symbol = binary.find(term);
    if (symbol == nullptr || is_negative || sum.has_symbol) return std::nullopt;
    sum = {.value = sum.value + symbol->address, .has_symbol = true};
  }
  return sum;
}

std::optional<Place> parse_register(std::string_view text) {
  text = trim(text);
  return text.starts_with('%') ? assembly_register(text.substr(1)) : std::nullopt;
}

// "displacement(base,index,scale)", where any of them may be missing.
std::optional<Place> parse_memory(std::string_view text, const host::Binary& binary, uint64_t address) {
  const size_t open = std::min(text.find('('), text.size());
  const std::optional<Sum> sum = parse_sum(text.substr(0, open), binary);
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

  Place place{.kind = Place::Kind::kMemory,
              .displacement = static_cast<int64_t>(sum->value),
              .space = types::Space::kUser};
  if (base.empty() || (base == "%rip" && sum->has_symbol)) {
    // The probe's own address tells where the binary was loaded.
    place.offset = reg::kIp;
    place.displacement = static_cast<int64_t>(sum->value - address);
  } else if (const std::optional<Place> found = parse_register(base)) {
    place.offset = found->offset;
  } else {
    return std::nullopt;
  }
  if (index.empty()) return place;
  const std::optional<Place> found = parse_register(index);
  place.scale = scale.empty() ? 1 : to_unsigned(scale).value_or(0);
  if (!found || place.scale == 0) return std::nullopt;
  place.index_offset = found->offset;
  return place;
}

int64_t extend(uint64_t value, uint32_t size, bool is_signed) {
  const uint32_t unused = 64 - (size * 8);
  return is_signed ? static_cast<int64_t>(value << unused) >> unused
                   : static_cast<int64_t>(value << unused >> unused);
}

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

  std::optional<Place> place;
  if (operand.starts_with('$')) {
    const std::optional<Sum> sum = parse_sum(operand.substr(1), binary);
    if (sum) place = {.kind = Place::Kind::kImmediate, .displacement = extend(sum->value, size, is_signed)};
  } else {
    place = operand.starts_with('%') ? parse_register(operand) : parse_memory(operand, binary, address);
  }
  if (!place) return std::nullopt;
  place->size = std::min<uint32_t>(place->size, size);
  place->is_signed = is_signed;
  return place;
}

// At the spaces outside parentheses.
std::vector<std::string> split_operands(std::string_view text) {
  std::vector<std::string> operands;
  for (const std::string_view word : split(text, ' ')) {
    const bool continues =
        !operands.empty() && operands.back().contains('(') && !operands.back().contains(')');
    (continues ? operands.back() : operands.emplace_back()) += word;
  }
  return operands;
}

}  // namespace

std::vector<Argument> parse_usdt_arguments(std::string_view text, const host::Binary& binary,
                                           uint64_t address, types::Type type) {
  std::vector<Argument> arguments;
  for (const std::string& operand : split_operands(text)) {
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

}  // namespace sonde::providers

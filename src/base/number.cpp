#include "base/number.h"

#include <array>
#include <cctype>

#include "base/clock.h"

namespace sonde {
namespace {

struct Suffix {
  std::string_view suffix;
  uint64_t nanoseconds;
};

constexpr std::array kUnits{
    Suffix{"ns", 1},           Suffix{"us", 1000},          Suffix{"ms", 1'000'000},     Suffix{"s", kSecond},
    Suffix{"m", 60 * kSecond}, Suffix{"h", 3600 * kSecond}, Suffix{"d", 86400 * kSecond}};

// Removes the first character of `text` if it is one of `choices`.
bool take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

unsigned take_base(std::string_view& text) {
  if (text.size() < 2 || text[0] != '0') return 10;
  std::string_view rest = text.substr(1);
  if (!take_one_of(rest, "xXbB")) return 8;
  const unsigned base = text[1] == 'x' || text[1] == 'X' ? 16 : 2;
  text = rest;
  return base;
}

std::optional<uint64_t> take_digits(std::string_view& text, unsigned base) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::optional<uint64_t> value;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.front() == '_' && value) continue;
    const size_t digit = kDigits.find(static_cast<char>(std::tolower(static_cast<unsigned char>(text[0]))));
    if (digit >= base) break;
    uint64_t next = 0;
    if (__builtin_mul_overflow(value.value_or(0), base, &next) ||
        __builtin_add_overflow(next, digit, &next)) {
      return std::nullopt;
    }
    value = next;
  }
  return value;
}

std::optional<uint64_t> times_power_of_ten(uint64_t value, uint64_t exponent) {
  for (; exponent > 0 && value != 0; --exponent) {
    if (__builtin_mul_overflow(value, 10U, &value)) return std::nullopt;
  }
  return value;
}

bool is_c_suffix(std::string_view suffix) {
  const bool is_unsigned = take_one_of(suffix, "uU");
  if (take_one_of(suffix, "lL")) take_one_of(suffix, "lL");
  if (!is_unsigned) take_one_of(suffix, "uU");
  return suffix.empty();
}

std::optional<uint64_t> apply_suffix(uint64_t value, std::string_view suffix) {
  if (is_c_suffix(suffix)) return value;
  for (const Suffix& unit : kUnits) {
    if (suffix == unit.suffix && !__builtin_mul_overflow(value, unit.nanoseconds, &value)) return value;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  const bool has_minus = take_one_of(text, "-");
  const unsigned base = take_base(text);
  std::optional<uint64_t> value = take_digits(text, base);
  if (value && base != 2 && take_one_of(text, "eE")) {
    const std::optional<uint64_t> exponent = take_digits(text, 10);
    value = exponent ? times_power_of_ten(*value, *exponent) : std::nullopt;
  }
  if (value) value = apply_suffix(*value, text);
  if (!value || (has_minus && *value > uint64_t{1} << 63)) return std::nullopt;
  return Number{.bits = has_minus ? -*value : *value, .is_negative = has_minus && *value != 0};
}

}  // namespace sonde

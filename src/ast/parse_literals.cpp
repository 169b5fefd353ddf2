#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "ast/parser.h"
#include "base/number.h"
#include "base/utf8.h"

namespace sonde::ast {
namespace {

struct Escape {
  std::optional<char> value;
  size_t size = 0;  // after the backslash
};

Escape numeric_escape(std::string_view digits, int base) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  Escape escape{.size = static_cast<size_t>(end - digits.data())};
  if (error == std::errc() && value <= 0xff) escape.value = static_cast<char>(value);
  return escape;
}

// `text` starts after the backslash.
Escape decode_escape(std::string_view text) {
  constexpr std::string_view kNames = "ntrabefv\\\"'";
  constexpr std::string_view kValues = "\n\t\r\a\b\033\f\v\\\"'";
  if (const size_t index = kNames.find(text[0]); index != std::string_view::npos) return {kValues[index], 1};
  if (text[0] >= '0' && text[0] <= '7') return numeric_escape(text.substr(0, 3), 8);
  if (text[0] != 'x' && text[0] != 'X') return {.size = std::max<size_t>(decode_utf8(text).size, 1)};
  Escape escape = numeric_escape(text.substr(1, 2), 16);
  ++escape.size;
  return escape;
}

// Whether a number that does not parse would do so if it were smaller.
bool is_too_large(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (!is_hex && text.starts_with('0') && text.find_first_of("89") != std::string_view::npos) return false;
  std::string smaller(text.substr(0, is_hex ? 2 : 0));
  for (const char c : text.substr(smaller.size())) {
    const bool is_figure = is_digit(c) || (is_hex && std::string_view("abcdefABCDEF").contains(c));
    smaller += is_figure ? '0' : c;
  }
  return parse_number(smaller).has_value();
}

}  // namespace

uint64_t Parser::number() {
  const Token token = in_.take();
  const bool has_fraction = in_.at(".") && in_.peek().kind == Kind::kNumber;
  if (has_fraction || (token.text.ends_with('e') && !token.text.contains('x') && in_.at("-"))) {
    in_.take();
    in_.take();
    in_.report("floating-point"_tag, in_.span_from(token.begin), "there are no floating-point numbers")
        .help("scale to integers: write 1500ms for 1.5s, or $x * 3 / 2 for $x * 1.5");
    return 0;
  }
  if (const std::optional<Number> value = parse_number(token.text)) return value->bits;
  if (is_too_large(token.text)) {
    in_.report("number-too-large"_tag, in_.range(token), "this number does not fit in 64 bits")
        .help("the largest is 18446744073709551615");
  } else {
    const bool looks_octal = token.text.starts_with('0') && std::ranges::all_of(token.text, is_digit);
    in_.report("invalid-number"_tag, in_.range(token), fmt::format("'{}' is not a number", token.text))
        .help(looks_octal ? "a leading 0 means octal: remove it"
                          : "write 42, 0x2a, 1e6 or 1_000; the units are ns, us, ms, s, m, h and d");
  }
  return 0;
}

std::string Parser::string() {
  const Token token = in_.take();
  std::string value;
  for (size_t at = 1; at + 1 < token.text.size(); ++at) {
    if (token.text[at] != '\\') {
      value += token.text[at];
      continue;
    }
    const Escape escape = decode_escape(token.text.substr(at + 1));
    if (!escape.value) {
      const Token bad{.kind = Kind::kString,
                      .begin = token.begin + static_cast<uint32_t>(at),
                      .text = token.text.substr(at, escape.size + 1)};
      in_.report("invalid-escape"_tag, in_.range(bad), fmt::format("unknown escape '{}'", bad.text))
          .help(R"(write \\ for a backslash; the escapes are \n, \t, \r, \", \x1b and \033)");
      if (in_.failed()) break;
    }
    value += escape.value.value_or('?');
    at += escape.size;
  }
  return value;
}

NodeRef Parser::parameter() {
  const Token token = in_.take();
  uint32_t index = 0;
  const char* last = token.text.data() + token.text.size();
  const auto [end, error] = std::from_chars(token.text.data() + 1, last, index);
  if (token.text != "$#" && (end != last || error != std::errc() || index == 0)) {
    in_.report("invalid-name"_tag, in_.range(token),
               fmt::format("'{}' is neither a variable nor a parameter", token.text))
        .help("parameters count from $1, and a variable's name starts with a letter or _");
  }
  return make(token.begin, Parameter{index});
}

}  // namespace sonde::ast

#include "base/format_spec.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace sonde {
namespace {

using Conversion = FormatPiece::Conversion;

// Longer spellings come before their prefixes.
constexpr auto kConversions = std::to_array<std::pair<std::string_view, Conversion>>({
    {"d", Conversion::kSigned},
    {"i", Conversion::kSigned},
    {"u", Conversion::kUnsigned},
    {"o", Conversion::kOctal},
    {"x", Conversion::kHex},
    {"X", Conversion::kUpperHex},
    {"c", Conversion::kChar},
    {"p", Conversion::kPointer},
    {"s", Conversion::kString},
    {"rx", Conversion::kBufferEscaped},
    {"rh", Conversion::kBufferSpaced},
    {"r", Conversion::kBuffer},
    {"gr", Conversion::kGfpFlags},
    {"e", Conversion::kFloat},
    {"f", Conversion::kFloat},
    {"g", Conversion::kFloat},
});

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

void take_flags(std::string_view& text, FormatPiece& piece) {
  for (; !text.empty(); text.remove_prefix(1)) {
    switch (text.front()) {
      case '-':
        piece.left = true;
        break;
      case '0':
        piece.zero = true;
        break;
      case '+':
        piece.plus = true;
        break;
      case ' ':
        piece.space = true;
        break;
      case '#':
        piece.alternate = true;
        break;
      case '\'':
        break;  // groups digits by the locale, and the C locale has no groups
      default:
        return;
    }
  }
}

// A count above kMaxFormatWidth is given as one more than that, so that it cannot overflow.
uint32_t take_count(std::string_view& text) {
  uint32_t count = 0;
  for (; !text.empty() && text.front() >= '0' && text.front() <= '9'; text.remove_prefix(1)) {
    count = std::min((count * 10) + (text.front() - '0'), kMaxFormatWidth + 1);
  }
  return count;
}

uint8_t take_length(std::string_view& text) {
  if (take(text, "hh")) return 1;
  if (take(text, "h")) return 2;
  for (const std::string_view wide : {"ll", "l", "z", "j", "t"}) {
    if (take(text, wide)) return 8;
  }
  return 0;
}

Conversion take_conversion(std::string_view& text) {
  for (const auto& [spelling, conversion] : kConversions) {
    if (take(text, spelling)) return conversion;
  }
  return Conversion::kNone;
}

// As in bpftrace, a percent sign that starts no conversion of C is text.
bool starts_foreign_conversion(std::string_view rest) {
  return !rest.empty() && std::string_view("aAEFGn").contains(rest.front());
}

Error unknown_conversion(const std::string& start, std::string_view rest) {
  return {.message = fmt::format("unknown conversion '{}{}' in the format", start, rest.substr(0, 1)),
          .help = "use %d, %u, %x, %o, %c, %p, %s, %r or %f, or %% for a percent sign"};
}

// `text` starts after the percent sign.
Result<> take_specification(std::string_view& text, FormatPiece& piece, FormatDialect dialect) {
  const std::string_view start = text;
  take_flags(text, piece);
  piece.width_from_argument = take(text, "*");
  if (!piece.width_from_argument) piece.width = take_count(text);
  if (take(text, ".")) {
    piece.precision_from_argument = take(text, "*");
    if (!piece.precision_from_argument) piece.precision = take_count(text);
  }
  const bool is_kernel = dialect == FormatDialect::kKernel;
  piece.length = is_kernel && take(text, "L") ? 8 : take_length(text);
  piece.conversion = take_conversion(text);
  if (is_kernel && piece.conversion == Conversion::kFloat) piece.conversion = Conversion::kNone;
  if (is_kernel && piece.conversion == Conversion::kPointer) {
    while (!text.empty() && std::isalnum(static_cast<unsigned char>(text[0])) != 0) text.remove_prefix(1);
  }
  piece.spelling = fmt::format("%{}", start.substr(0, start.size() - text.size()));
  if (piece.conversion == Conversion::kNone) {
    if (is_kernel || starts_foreign_conversion(text))
      return std::unexpected(unknown_conversion(piece.spelling, text));
    piece = {.text = piece.text + '%'};
    text = start;
    return {};
  }
  if (std::max(piece.width, piece.precision.value_or(0)) > kMaxFormatWidth) {
    return std::unexpected(Error{.message = fmt::format("'{}' in the format is too wide", piece.spelling),
                                 .help = fmt::format("a width or precision is at most {}", kMaxFormatWidth)});
  }
  return {};
}

}  // namespace

Result<std::vector<FormatPiece>> parse_format(std::string_view format, FormatDialect dialect) {
  std::vector<FormatPiece> pieces(1);
  while (!format.empty()) {
    if (take(format, "%%")) {
      pieces.back().text += '%';
    } else if (take(format, "%")) {
      TRY(take_specification(format, pieces.back(), dialect));
      if (pieces.back().conversion != Conversion::kNone) pieces.emplace_back();
    } else {
      pieces.back().text += format.front();
      format.remove_prefix(1);
    }
  }
  return pieces;
}

}  // namespace sonde

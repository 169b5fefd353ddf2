#include "output/print/conversion.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace sonde::output {

namespace {

using Conversion = FormatPiece::Conversion;

constexpr int64_t kWidest = kMaxFormatWidth;

using Digits = std::array<char, 24>;

std::string_view digits_of(Digits& room, uint64_t magnitude, Conversion conversion) {
  char* end = nullptr;
  if (conversion == Conversion::kSigned || conversion == Conversion::kUnsigned) {
    end = std::to_chars(room.begin(), room.end(), magnitude).ptr;
  } else {
    end = std::to_chars(room.begin(), room.end(), magnitude, conversion == Conversion::kOctal ? 8 : 16).ptr;
  }
  if (conversion == Conversion::kUpperHex) {
    std::transform(room.begin(), end, room.begin(),
                   [](char c) { return c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c; });
  }
  return {room.begin(), end};
}

std::string_view radix_prefix(uint64_t bits, Conversion conversion, const Padding& padding) {
  if (conversion == Conversion::kSigned) {
    if (static_cast<int64_t>(bits) < 0) return "-";
    if (padding.plus) return "+";
    return padding.space ? " " : "";
  }
  if (!padding.alternate || bits == 0) return "";
  if (conversion == Conversion::kHex) return "0x";
  return conversion == Conversion::kUpperHex ? "0X" : "";
}

}  // namespace

Padding padding_of(const FormatPiece& piece) {
  return {.width = piece.width,
          .precision = piece.precision ? static_cast<int32_t>(*piece.precision) : -1,
          .left = piece.left,
          .zero = piece.zero,
          .plus = piece.plus,
          .space = piece.space,
          .alternate = piece.alternate};
}

void Padding::set_width(int64_t argument) {
  argument = std::clamp(argument, -kWidest, kWidest);
  left = left || argument < 0;
  width = static_cast<uint32_t>(argument < 0 ? -argument : argument);
}

void Padding::set_precision(int64_t argument) {
  precision = static_cast<int32_t>(std::clamp<int64_t>(argument, -1, kWidest));
}

void put_converted(Buffer& out, uint64_t bits, Conversion conversion, const Padding& padding) {
  const std::string_view prefix = radix_prefix(bits, conversion, padding);
  Digits room;  // written before it is read
  std::string_view digits = digits_of(room, prefix == "-" ? -bits : bits, conversion);
  if (padding.precision == 0 && bits == 0) digits = "";

  size_t zeros = std::max(std::max(padding.precision, 0) - static_cast<int32_t>(digits.size()), 0);
  if (padding.alternate && conversion == Conversion::kOctal && zeros == 0 && digits != "0") zeros = 1;
  const size_t size = prefix.size() + zeros + digits.size();
  size_t spaces = std::max<size_t>(padding.width, size) - size;
  if (padding.zero && !padding.left && padding.precision < 0) zeros += std::exchange(spaces, 0);

  if (spaces != 0 && !padding.left) out.fill(' ', spaces);
  out.put(prefix);
  if (zeros != 0) out.fill('0', zeros);
  out.put(digits);
  if (spaces != 0 && padding.left) out.fill(' ', spaces);
}

void put_real(Buffer& out, double number, char letter, const Padding& padding) {
  constexpr int kUsualPrecision = 6;
  const std::string format = fmt::format(
      "{{:{}{}{}.{}{}}}",
      padding.plus    ? "+"
      : padding.space ? " "
                      : "",
      padding.alternate ? "#" : "",
      padding.zero && !padding.left && padding.width != 0 ? fmt::format("0{}", padding.width) : "",
      padding.precision < 0 ? kUsualPrecision : padding.precision, letter);
  out.put(fmt::format(fmt::runtime(format), number));
}

}  // namespace sonde::output

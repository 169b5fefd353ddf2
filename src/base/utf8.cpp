#include "base/utf8.h"

#include <array>
#include <bit>

namespace sonde {
namespace {

// The smallest code points that need 1, 2, 3 and 4 bytes.
constexpr std::array<char32_t, 4> kLeast{0, 0x80, 0x800, 0x10000};

}  // namespace

CodePoint decode_utf8(std::string_view text) {
  if (text.empty()) return {};
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t size = std::countl_one(lead);
  if (size == 0) return {.value = lead, .size = 1};
  if (size == 1 || size > 4 || size > text.size()) return {};
  char32_t value = lead & (0x7fU >> size);
  for (size_t i = 1; i < size; ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if ((byte & 0xc0) != 0x80) return {};
    value = (value << 6) | (byte & 0x3f);
  }
  if (value < kLeast[size - 1] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)) return {};
  return {.value = value, .size = size};
}

}  // namespace sonde

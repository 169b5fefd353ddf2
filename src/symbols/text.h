#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

// Readers for the line-oriented files of /proc. Each removes what it returns from the front of `text`.
#include "base/text.h"

namespace sonde::symbols {

// Zero if there is no number.
inline uint64_t take_number(std::string_view& text, char separator, int base) {
  std::string_view digits = take_until(text, separator);
  if (digits.starts_with("0x")) digits.remove_prefix(2);
  uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number, base);
  return number;
}

}  // namespace sonde::symbols

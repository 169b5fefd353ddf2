#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde {

struct Number {
  uint64_t bits = 0;  // in two's complement if it is negative
  bool is_negative = false;
};

// An integer as the language writes it (any base, separators, exponent, C or duration suffix), with an
// optional minus sign. Nothing if `text` is anything else, or needs more than 64 bits.
std::optional<Number> parse_number(std::string_view text);

}  // namespace sonde

#pragma once

#include <cstddef>
#include <string_view>

namespace sonde {

struct CodePoint {
  char32_t value = 0;
  size_t size = 0;  // in bytes; 0 if the text does not start with valid UTF-8
};

// The first character of `text`. Overlong forms and surrogates are not valid.
CodePoint decode_utf8(std::string_view text);

}  // namespace sonde

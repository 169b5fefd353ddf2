#include "output/print/text.h"

#include <algorithm>
#include <clocale>
#include <cstdint>
#include <cwchar>
#include <string>

#include "base/json.h"
#include "base/utf8.h"

namespace sonde::output {

namespace {

bool is_plain_ascii(char c) { return c >= ' ' && c <= '~'; }

// The size of the first character if it is harmless, or zero.
size_t printable_size(std::string_view text) {
  if (is_plain_ascii(text.front())) return 1;
  const CodePoint point = decode_utf8(text);
  return point.value >= 0xa0 ? point.size : 0;
}

// Output is UTF-8 whatever the locale of the process is.
size_t columns_of(char32_t value) {
  if (value < 0x300) return 1;
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const previous = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(value));
  uselocale(previous);
  return width < 0 ? 1 : width;
}

struct Extent {
  size_t bytes = 0;
  size_t columns = 0;
};

Extent measure(std::string_view text, size_t most_columns) {
  Extent extent;
  while (extent.bytes < text.size()) {
    const CodePoint point =
        is_plain_ascii(text[extent.bytes]) ? CodePoint{} : decode_utf8(text.substr(extent.bytes));
    const size_t columns = columns_of(point.value);
    if (extent.columns + columns > most_columns) break;
    extent.columns += columns;
    extent.bytes += std::max<size_t>(point.size, 1);
  }
  return extent;
}

}  // namespace

bool has_controls(std::string_view text) {
  while (!text.empty()) {
    const size_t size = printable_size(text);
    if (size == 0) return true;
    text.remove_prefix(size);
  }
  return false;
}

void put_escaped(Buffer& out, std::string_view text, std::string_view kept) {
  while (!text.empty()) {
    const size_t size = kept.contains(text.front()) ? 1 : printable_size(text);
    if (size == 0) {
      out.put("\\x");
      out.put_hex(static_cast<uint8_t>(text.front()), 2);
    }
    out.put(text.substr(0, size));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
}

void put_json_string(Buffer& out, std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return is_plain_ascii(c) && c != '"' && c != '\\'; })) {
    out.put('"');
    out.put(text);
    out.put('"');
    return;
  }
  thread_local std::string quoted;
  quoted.clear();
  append_json_string(quoted, text);
  out.put(quoted);
}

void put_number(Buffer& out, __int128 value) {
  if (value < 0) out.put('-');
  out.put_unsigned(static_cast<uint64_t>(value < 0 ? -value : value));
}

void put_json_number(Buffer& out, __int128 value) {
  constexpr int kDoubleBits = 53;
  const auto magnitude = static_cast<uint64_t>(value < 0 ? -value : value);
  const bool is_exact = magnitude == 0 || (magnitude >> __builtin_ctzll(magnitude) >> kDoubleBits) == 0;
  if (!is_exact) out.put('"');
  put_number(out, value);
  if (!is_exact) out.put('"');
}

size_t display_width(std::string_view text) { return measure(text, SIZE_MAX).columns; }

std::string_view fit_width(std::string_view text, size_t width) {
  return text.substr(0, measure(text, width).bytes);
}

}  // namespace sonde::output

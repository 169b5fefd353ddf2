#pragma once

#include <cstddef>
#include <string_view>

#include "output/print/buffer.h"

namespace sonde::output {

// Whether a terminal could take any of `text` for a command: C0, DEL, C1, or bytes that are not UTF-8.
bool has_controls(std::string_view text);
// Writes those bytes as \xNN, but for the characters in `kept`. The result is valid UTF-8.
void put_escaped(Buffer& out, std::string_view text, std::string_view kept = "");

// With its quotes.
void put_json_string(Buffer& out, std::string_view text);
// A string if a double cannot hold it, since most readers would round it.
void put_json_number(Buffer& out, __int128 value);
void put_number(Buffer& out, __int128 value);

// Columns on a terminal.
size_t display_width(std::string_view text);
// The longest start of `text` that takes at most `width` columns.
std::string_view fit_width(std::string_view text, size_t width);

// Pads what was written since `start` with spaces, to `width` bytes.
inline void pad(Buffer& out, size_t start, size_t width, bool left_aligned) {
  const size_t size = out.size() - start;
  if (size >= width) return;
  if (left_aligned) {
    out.fill(' ', width - size);
  } else {
    out.indent(start, width - size);
  }
}

}  // namespace sonde::output

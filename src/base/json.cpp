#include "base/json.h"

#include "base/utf8.h"

namespace sonde {
namespace {

bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

void append_escape(std::string& out, unsigned char byte) {
  constexpr std::string_view kNamed = "\"\\\b\f\n\r\t";
  constexpr std::string_view kNames = "\"\\bfnrt";
  constexpr std::string_view kHex = "0123456789abcdef";
  out += '\\';
  if (const size_t index = kNamed.find(static_cast<char>(byte)); index != std::string_view::npos) {
    out += kNames[index];
    return;
  }
  out += "u00";
  out += kHex[byte >> 4];
  out += kHex[byte & 0xf];
}

}  // namespace

void append_json_string(std::string& out, std::string_view bytes) {
  out += '"';
  while (true) {
    size_t plain = 0;
    while (plain < bytes.size() && is_plain(bytes[plain])) ++plain;
    out += bytes.substr(0, plain);
    bytes.remove_prefix(plain);
    if (bytes.empty()) break;

    CodePoint character = decode_utf8(bytes);
    if (character.value >= 0xa0) {
      out += bytes.substr(0, character.size);
    } else {
      if (character.size == 0) character = {.value = static_cast<unsigned char>(bytes.front()), .size = 1};
      append_escape(out, static_cast<unsigned char>(character.value));
    }
    bytes.remove_prefix(character.size);
  }
  out += '"';
}

}  // namespace sonde

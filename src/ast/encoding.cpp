// Script files as editors save them.

#include "ast/parse.h"
#include "base/utf8.h"

namespace sonde::ast {
namespace {

enum class Encoding : uint8_t { kUtf8, kLittle16, kBig16 };

// A script starts with an ASCII character, so UTF-16 without a mark shows in its first two bytes.
Encoding detect(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return Encoding::kLittle16;
  if (bytes.starts_with("\xfe\xff")) return Encoding::kBig16;
  if (bytes.size() < 2 || (bytes[0] == 0) == (bytes[1] == 0)) return Encoding::kUtf8;
  return bytes[0] == 0 ? Encoding::kBig16 : Encoding::kLittle16;
}

std::string from_utf16(std::string_view bytes, Encoding encoding) {
  const size_t high = encoding == Encoding::kBig16 ? 0 : 1;
  const auto unit = [&](size_t at) -> char32_t {
    if (at + 2 > bytes.size()) return 0xfffd;
    return (static_cast<uint8_t>(bytes[at + high]) << 8) | static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t c = unit(at);
    if ((c & 0xfc00) == 0xd800 && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      c = 0x10000 + ((c & 0x3ff) << 10) + (unit(at) & 0x3ff);
    } else if ((c & 0xf800) == 0xd800) {
      c = 0xfffd;
    }
    append_utf8(text, c);
  }
  return text;
}

void normalise_line_ends(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  // Among newlines, a lone carriage return is data: it may stand in a string.
  const bool ends_lines = text.find('\n') == std::string::npos;
  for (size_t at = kept; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' && ends_lines ? '\n' : text[at];
  }
  text.resize(kept);
}

}  // namespace

Result<uint32_t> add_script(Sources& sources, std::string name, std::string_view bytes,
                            Diagnostics& diagnostics) {
  if (bytes.size() > kMaxScriptBytes) {
    diagnostics
        .error("script-too-large"_tag, {},
               fmt::format("'{}' is larger than {} MiB", name, kMaxScriptBytes >> 20))
        .help("is this file a script?");
    return diagnosed();
  }
  const Encoding encoding = detect(bytes);
  std::string text = encoding == Encoding::kUtf8 ? std::string(bytes) : from_utf16(bytes, encoding);
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  normalise_line_ends(text);
  return sources.add(std::move(name), std::move(text));
}

}  // namespace sonde::ast

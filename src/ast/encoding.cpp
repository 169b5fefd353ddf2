// Turns a script file, as an editor saved it, into UTF-8 with plain newlines.

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "ast/parse.h"

namespace sonde::ast {
namespace {

// A script starts with a byte order mark or an ASCII character, so UTF-16 shows in its first two bytes.
// Null stands for UTF-8, which needs no conversion.
const char* encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) return "UTF-16LE";
  return bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0) ? "UTF-16BE" : nullptr;
}

Result<std::string> to_utf8(std::string bytes) {
  const char* const encoding = encoding_of(bytes);
  if (encoding == nullptr) return bytes;
  const iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1))
    return system_failure(errno, "cannot read {} text", encoding);
  std::string text;
  char* from = bytes.data();
  for (size_t unread = bytes.size(); unread > 0;) {
    std::array<char, 4096> piece{};
    char* to = piece.data();
    size_t room = piece.size();
    const bool is_broken = iconv(converter, &from, &unread, &to, &room) == SIZE_MAX && errno != E2BIG;
    text.append(piece.data(), to);
    if (!is_broken) continue;
    // Half of a character does no harm in a comment, and elsewhere the lexer points at it.
    text += "\ufffd";
    const size_t skipped = std::min<size_t>(unread, 2);
    from += skipped;
    unread -= skipped;
  }
  iconv_close(converter);
  return text;
}

void normalise_line_ends(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  // A lone carriage return ends a line only in a file without newlines. Otherwise it may be part of a string.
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
  std::string text = TRY(to_utf8(std::string(bytes)));
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  normalise_line_ends(text);
  return sources.add(std::move(name), std::move(text));
}

}  // namespace sonde::ast

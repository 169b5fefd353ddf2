#include "ast/lexer.h"

#include <algorithm>

#include "base/utf8.h"

namespace sonde::ast {
namespace {

using Kind = Token::Kind;

constexpr size_t kNone = std::string_view::npos;

struct Shape {
  Kind kind;
  size_t size;
};

bool is_smart_quote(char32_t c) { return (c >= 0x2018 && c <= 0x201f) || c == 0xab || c == 0xbb; }
bool is_no_break_space(char32_t c) { return c == 0xa0 || c == 0x2007 || c == 0x202f; }
bool is_zero_width(char32_t c) { return (c >= 0x200b && c <= 0x200f) || c == 0x2060 || c == 0xfeff; }
bool is_odd_space(char32_t c) {
  return is_no_break_space(c) || is_zero_width(c) || (c >= 0x2000 && c <= 0x200a) || c == 0x3000;
}

size_t word_end(std::string_view text, size_t at) {
  while (at < text.size() && is_word_character(text[at])) ++at;
  return at;
}

Shape string_shape(std::string_view text) {
  size_t at = 1;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '"') return {Kind::kString, at + 1};
    if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n') ++at;
  }
  return {Kind::kOpenString, at};
}

// Text in the wrong kind of quotes is still one token, so that its contents cause no further errors.
Shape misquoted_shape(std::string_view text, CodePoint open) {
  constexpr size_t kFarthest = 1000;
  for (size_t at = open.size; at < std::min(text.size(), kFarthest) && text[at] != '\n';) {
    const CodePoint c = decode_utf8(text.substr(at));
    at += std::max<size_t>(c.size, 1);
    const bool closes = open.size == 1 ? c.value == open.value : is_smart_quote(c.value) || c.value == '"';
    if (closes) return {Kind::kMisquoted, at};
  }
  return {Kind::kStray, open.size};
}

size_t symbol_size(std::string_view text) {
  const char first = text[0];
  const char second = text.size() > 1 ? text[1] : ' ';
  if (second == first && std::string_view("<>+-&|.?").contains(first)) {
    return text.starts_with("<<=") || text.starts_with(">>=") ? 3 : 2;
  }
  if (second == '=' && std::string_view("<>=!+-*/%&|^").contains(first)) return 2;
  return first == '-' && second == '>' ? 2 : 1;
}

Shape shape_of(std::string_view text) {
  const char first = text[0];
  if (is_word_character(first)) return {is_digit(first) ? Kind::kNumber : Kind::kWord, word_end(text, 0)};
  if (first == '@') return {Kind::kMap, word_end(text, 1)};
  if (first == '"') return string_shape(text);
  if (first == '$') {
    if (text.starts_with("$#")) return {Kind::kParameter, 2};
    const size_t size = word_end(text, 1);
    if (size == 1) return {Kind::kStray, 1};
    return {is_digit(text[1]) ? Kind::kParameter : Kind::kVariable, size};
  }
  if (std::string_view("(){}[];,:.?~<>=!+-*/%&|^#").contains(first))
    return {Kind::kSymbol, symbol_size(text)};

  const CodePoint c = decode_utf8(text);
  if (first == '\'' || first == '`' || is_smart_quote(c.value)) return misquoted_shape(text, c);
  return {is_odd_space(c.value) ? Kind::kOddSpace : Kind::kStray, std::max<size_t>(c.size, 1)};
}

}  // namespace

size_t comment_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (!text.starts_with("/*")) return 0;
  const size_t close = text.find("*/", 2);
  return close == kNone ? kNone : close + 2;
}

Token lex(std::string_view source, size_t position) {
  while (position < source.size()) {
    if (is_space(source[position])) {
      ++position;
      continue;
    }
    const std::string_view rest = source.substr(position);
    const size_t comment = rest[0] == '/' ? comment_length(rest) : 0;
    if (comment == 0 || comment == kNone) {
      const Shape shape = comment == 0 ? shape_of(rest) : Shape{Kind::kOpenComment, rest.size()};
      return {
          .kind = shape.kind, .begin = static_cast<uint32_t>(position), .text = rest.substr(0, shape.size)};
    }
    position += comment;
  }
  return {.begin = static_cast<uint32_t>(source.size())};
}

std::string_view lookalike_name(char32_t character) {
  if (is_smart_quote(character)) return "smart quote";
  if (is_no_break_space(character)) return "no-break space";
  if (is_zero_width(character)) return "zero-width space";
  if (is_odd_space(character)) return "Unicode space";
  if ((character >= 0x2010 && character <= 0x2015) || character == 0x2212) return "typographic dash";
  return {};
}

bool is_among(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (size_t at = words.find(word); at != kNone; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

}  // namespace sonde::ast

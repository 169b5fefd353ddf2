#include "ast/raw_text.h"

#include <algorithm>

#include "ast/lexer.h"
#include "base/utf8.h"

namespace sonde::ast {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The end of the group that `open` starts, in brackets of its kind.
std::optional<size_t> group_end(std::string_view text, const Token& open, std::string_view close) {
  size_t depth = 0;
  for (Token token = open; token.kind != Token::Kind::kEnd; token = lex(text, token.end())) {
    if (token.text == open.text) ++depth;
    if (token.text == close && --depth == 0) return token.end();
  }
  return std::nullopt;
}

// The end of what follows the closing brace of a C definition. If there is no semicolon, only attributes
// count, because any other word may start a probe.
std::optional<size_t> trailer_end(std::string_view text, size_t end) {
  Token next = lex(text, end);
  while (next.text.starts_with("__")) {
    const Token open = lex(text, next.end());
    const std::optional<size_t> attribute_end = open.text == "(" ? group_end(text, open, ")") : next.end();
    if (!attribute_end) return std::nullopt;
    end = *attribute_end;
    next = lex(text, end);
  }
  if (next.kind == Token::Kind::kWord) next = lex(text, next.end());
  return next.text == ";" ? next.end() : end;
}

// Whether a slash in the last part of an attach point can only start a predicate.
bool last_part_is_a_name(std::string_view provider, size_t colons) {
  if (is_among(provider, "iter it hardware h")) return false;
  return colons >= 2 || !is_among(provider, "uprobe u uretprobe ur usdt U");
}

}  // namespace

size_t directive_length(std::string_view text) {
  size_t at = 0;
  while (at < text.size() && text[at] != '\n') {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\\\n")) {
      at += 2;
    } else if (rest.starts_with('"')) {
      // A string that stays open may end in the backslash of a continuation.
      const Token string = lex(rest, 0);
      at += std::max<size_t>(string.text.size() - (string.kind == Token::Kind::kOpenString ? 1 : 0), 1);
    } else if (rest == "\\" || comment_length(rest) == kNowhere) {
      break;  // the parser reports these
    } else {
      at += std::max<size_t>(comment_length(rest), 1);
    }
  }
  return at;
}

std::optional<size_t> c_definition_length(std::string_view text) {
  Token token = lex(text, 0);
  const bool is_typedef = token.text == "typedef";
  while (token.kind != Token::Kind::kEnd && token.text != ";") {
    const std::optional<size_t> end = token.text == "{" ? group_end(text, token, "}") : token.end();
    if (!end) return std::nullopt;
    if (token.text == "{" && !is_typedef) return trailer_end(text, *end);
    token = lex(text, *end);
  }
  if (token.kind == Token::Kind::kEnd) return std::nullopt;
  return token.end();
}

size_t attach_point_length(std::string_view text) {
  size_t at = 0;
  size_t colons = 0;
  size_t slash = kNowhere;  // the first since the last colon
  while (at < text.size() && !is_space(text[at]) && !std::string_view(",{};").contains(text[at])) {
    const CodePoint c = decode_utf8(text.substr(at));
    if (c.value < ' ' || !lookalike_name(c.value).empty()) break;
    if (c.value == ':') {
      ++colons;
      slash = kNowhere;
    }
    if (c.value == '/' && slash == kNowhere) slash = at;
    at += c.value == '"' ? lex(text, at).text.size() : c.size;
  }
  const bool has_predicate = slash != kNowhere && last_part_is_a_name(lex(text, 0).text, colons);
  return has_predicate ? slash : at;
}

}  // namespace sonde::ast

#pragma once

#include <cstdint>
#include <string_view>

namespace sonde::ast {

// Lexing is a pure function of a position, so the parser looks ahead by calling it again. It reports
// nothing: a mistake is a kind of token.
struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kWord,
    kVariable,
    kParameter,
    kMap,
    kNumber,
    kString,
    kSymbol,
    kMisquoted,  // in single, back or typographic quotes
    kOpenString,
    kOpenComment,
    kOddSpace,  // a no-break space, or another space outside ASCII
    kStray,
  };

  Kind kind = Kind::kEnd;
  uint32_t begin = 0;
  std::string_view text;

  [[nodiscard]] uint32_t end() const { return begin + static_cast<uint32_t>(text.size()); }
  // A name or a literal, as opposed to punctuation.
  [[nodiscard]] bool is_atom() const {
    return kind == Kind::kWord || kind == Kind::kVariable || kind == Kind::kParameter || kind == Kind::kMap ||
           kind == Kind::kNumber || kind == Kind::kString;
  }
  [[nodiscard]] bool is_atom_or_end() const { return is_atom() || kind == Kind::kEnd; }
  [[nodiscard]] bool is_mistake() const { return !is_atom_or_end() && kind != Kind::kSymbol; }
};

// The first token at or after `position`, past white space and comments.
Token lex(std::string_view source, size_t position);

// The length of the comment that `text` starts with, without the newline of a line comment. It is 0
// if there is none, and npos if it never ends.
size_t comment_length(std::string_view text);

// What people call a character that looks like a space, a quote or a minus sign; empty for others.
std::string_view lookalike_name(char32_t character);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

// Whether `word` is one of the space-separated `words`.
bool is_among(std::string_view word, std::string_view words);

}  // namespace sonde::ast

#include "ast/cursor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/utf8.h"

namespace sonde::ast {
namespace {

using Kind = Token::Kind;

constexpr size_t kMaxErrors = 20;

std::string describe(const Token& token) {
  constexpr size_t kLongest = 40;
  if (token.kind == Kind::kEnd) return "the end of the script";
  if (token.kind == Kind::kString) return "a string";
  return fmt::format("'{}{}'", token.text.substr(0, kLongest), token.text.size() > kLongest ? "..." : "");
}

std::string describe_lookalike(char32_t c) {
  return fmt::format("a {} (U+{:04X})", lookalike_name(c), static_cast<uint32_t>(c));
}

// The first smart quote in `text`, or 0.
char32_t find_smart_quote(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (const char32_t c = decode_utf8(text).value; lookalike_name(c) == "smart quote") return c;
  }
  return 0;
}

std::string help_for_quotes(const Token& token) {
  if (token.kind != Kind::kMisquoted) return "write strings in double quotes";
  const std::string_view inner = token.text.substr(1, token.text.size() - 2);
  if (inner.size() != 1) return fmt::format("write \"{}\"", inner);
  return fmt::format("write \"{}\" for a string, or {} for the character's code", inner,
                     static_cast<uint8_t>(inner[0]));
}

}  // namespace

Cursor::Cursor(const Sources& sources, uint32_t file, Diagnostics& diagnostics, Transcript* transcript)
    : source_(sources.text(file)), file_(file), diagnostics_(diagnostics), transcript_(transcript) {
  move_to(0);
}

Token Cursor::after(const Token& token) const {
  Token next = token.kind == Kind::kEnd ? token : lex(source_, token.end());
  while (next.kind == Kind::kOddSpace) next = lex(source_, next.end());
  return next;
}

bool Cursor::at_line_start() const {
  return source_.substr(previous_.end(), token_.begin - previous_.end()).contains('\n');
}

void Cursor::move_to(size_t position) {
  token_ = lex(source_, position);
  if (token_.kind != Kind::kOddSpace) return;
  const Token space = std::exchange(token_, after(token_));
  // A script that was copied from a web page has many such spaces, so only the first is reported.
  if (std::exchange(saw_odd_space_, true)) return;
  report("unicode-space"_tag, range(space),
         describe_lookalike(decode_utf8(space.text).value) + " in the code")
      .help("replace it, and any others like it, with a plain space");
}

Token Cursor::take(Role role) {
  if (token_.kind == Kind::kEnd) return token_;
  if (transcript_ != nullptr) {
    transcript_->entries.push_back({.token = token_, .role = role, .starts_line = starts_line_});
  }
  starts_line_ = false;
  previous_ = token_;
  move_to(token_.end());
  return previous_;
}

Token Cursor::take_raw(size_t length, Role role) {
  if (token_.kind == Kind::kEnd) return token_;
  token_ = {.kind = Kind::kWord, .begin = token_.begin, .text = rest().substr(0, length)};
  return take(role);
}

bool Cursor::accept(std::string_view text, Role role) {
  if (!at(text)) return false;
  take(role);
  return true;
}

void Cursor::expect(std::string_view text, std::string_view where, Role role) {
  if (!accept(text, role)) expected(fmt::format("'{}' {}", text, where));
}

void Cursor::close(const Token& open, Role role) {
  const std::string_view closer = open.text == "[" ? "]" : ")";
  if (accept(closer, role) || failed()) return;
  if (at("=")) {
    fail("assignment-in-expression"_tag, range(token_), "an assignment is a statement, and has no value")
        .help("write '==' to compare");
    return;
  }
  const bool is_operand = token_.kind != Kind::kSymbol && token_.kind != Kind::kEnd && !at_line_start();
  expected(fmt::format("'{}'", closer))
      .note(range(open), fmt::format("to match this '{}'", open.text))
      .help(is_operand ? "is a comma or an operator missing?" : fmt::format("add the '{}'", closer));
}

SourceRange Cursor::range(const Token& token) const {
  if (token.kind == Kind::kEnd) return gap();
  return {.file = file_, .begin = token.begin, .end = token.end()};
}

SourceRange Cursor::span_from(uint32_t begin) const {
  return {.file = file_, .begin = begin, .end = std::max(begin, previous_.end())};
}

SourceRange Cursor::gap() const { return span_from(previous_.end()); }

Diagnostic& Cursor::discard() { return discarded_ = {}; }

Diagnostic& Cursor::warn(Tag tag, SourceRange range, std::string message) {
  return failed() ? discard() : diagnostics_.warning(tag, range, std::move(message));
}

Diagnostic& Cursor::report(Tag tag, SourceRange range, std::string message) {
  if (failed()) return discard();
  if (++errors_ <= kMaxErrors) return diagnostics_.error(tag, range, std::move(message));
  diagnostics_.error("too-many-errors"_tag, {}, fmt::format("stopped after {} syntax errors", kMaxErrors));
  state_ = State::kStopped;
  token_ = {.begin = token_.begin};
  return discard();
}

Diagnostic& Cursor::fail(Tag tag, SourceRange range, std::string message) {
  Diagnostic& diagnostic = report(tag, range, std::move(message));
  if (!failed()) {
    state_ = State::kUnwinding;
    failed_at_ = std::exchange(token_, {.begin = token_.begin});
  }
  return diagnostic;
}

Diagnostic& Cursor::stop(Tag tag, SourceRange range, std::string message) {
  Diagnostic& diagnostic = fail(tag, range, std::move(message));
  state_ = State::kStopped;
  return diagnostic;
}

void Cursor::resume() {
  if (state_ != State::kUnwinding) return;
  state_ = State::kParsing;
  token_ = failed_at_;
}

Diagnostic& Cursor::expected(std::string_view what) {
  if (!token_.is_mistake()) {
    return fail("unexpected-token"_tag, range(token_),
                fmt::format("expected {}, found {}", what, describe(token_)));
  }
  report_bad_token();
  return discard();
}

void Cursor::report_bad_token() {
  const Token bad = token_;
  const CodePoint first = decode_utf8(bad.text);
  if (bad.kind == Kind::kOpenComment) {
    stop("unterminated-comment"_tag, range(bad), "this comment never ends").help("close it with */");
  } else if (first.value == '\'' || first.value == '`') {
    fail("wrong-quotes"_tag, range(bad),
         first.value == '`' ? "back quotes do not make a string"
                            : "single quotes make neither strings nor characters")
        .help(help_for_quotes(bad));
  } else if (const char32_t quote = find_smart_quote(bad.text)) {
    fail("smart-quote"_tag, range(bad), describe_lookalike(quote) + " in the code")
        .help("retype the quotes as plain \"");
  } else if (bad.kind == Kind::kOpenString) {
    fail("unterminated-string"_tag, range(bad), "this string has no closing quote")
        .help(R"(end it with " on the same line; write \n for a line break)");
  } else if (!lookalike_name(first.value).empty()) {
    fail("stray-character"_tag, range(bad), describe_lookalike(first.value) + " in the code")
        .help("retype it as a plain -");
  } else if (bad.text == "$") {
    fail("stray-character"_tag, range(bad), "'$' has no name after it").help("write a variable as $name");
  } else if (first.value < ' ' || first.value == 0x7f) {
    stop("stray-character"_tag, range(bad),
         fmt::format("the byte 0x{:02x} is not text", static_cast<uint8_t>(bad.text[0])))
        .help("a script is a text file in UTF-8 or UTF-16");
  } else {
    fail("stray-character"_tag, range(bad), fmt::format("'{}' has no meaning outside a string", bad.text))
        .help("remove it; names are made of ASCII letters, digits and _");
  }
}

}  // namespace sonde::ast

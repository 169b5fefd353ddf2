#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ast/lexer.h"
#include "base/diagnostics.h"

namespace sonde::ast {

// The part that a token plays in the grammar, which decides the space around it in the formatter.
enum class Role : uint8_t {
  kPlain,
  kPrefix,     // no space after it: a unary operator, the end of a cast
  kSuffix,     // no space before it: the bracket of a call or an index, a postfix operator
  kJoint,      // no space on either side
  kOperator,   // binary: a long line may break after it
  kItem,       // starts a top-level item, or a further attach point
  kPredicate,  // opens a predicate
  kBody,       // opens the block of a probe or a macro
  kBranch,     // opens a block of statements
  kValue,      // opens a block inside an expression
};

// Every token of a file, in order.
struct Transcript {
  struct Entry {
    Token token;
    Role role = Role::kPlain;
    bool starts_line = false;  // it is the first token of a statement or an item
  };
  std::vector<Entry> entries;
};

// The parser's place in a file, and its state of error.
//
// After fail() the cursor shows the end of the file, so every rule unwinds by itself without a further
// message, until a rule that can skip to a known place calls resume().
class Cursor {
 public:
  Cursor(const Sources& sources, uint32_t file, Diagnostics& diagnostics, Transcript* transcript);

  [[nodiscard]] const Token& token() const { return token_; }
  [[nodiscard]] const Token& previous() const { return previous_; }
  [[nodiscard]] Token after(const Token& token) const;
  [[nodiscard]] Token peek() const { return after(token_); }
  [[nodiscard]] bool at(std::string_view text) const { return token_.text == text; }
  [[nodiscard]] bool at(Token::Kind kind) const { return token_.kind == kind; }
  [[nodiscard]] bool at_line_start() const;
  [[nodiscard]] std::string_view rest() const { return source_.substr(token_.begin); }

  Token take(Role role = Role::kPlain);
  Token take_raw(size_t length, Role role);  // the next `length` bytes as one token
  bool accept(std::string_view text, Role role = Role::kPlain);
  void expect(std::string_view text, std::string_view where, Role role = Role::kPlain);
  void close(const Token& open, Role role = Role::kPlain);  // expects the bracket that pairs with `open`
  void start_line() { starts_line_ = true; }

  [[nodiscard]] SourceRange range(const Token& token) const;
  [[nodiscard]] SourceRange span_from(uint32_t begin) const;  // through the last token taken
  [[nodiscard]] SourceRange gap() const;                      // just after the last token taken

  Diagnostic& warn(Tag tag, SourceRange range, std::string message);
  // Each reports an error. Parsing goes on after report(), unwinds after fail(), and ends after stop().
  Diagnostic& report(Tag tag, SourceRange range, std::string message);
  Diagnostic& fail(Tag tag, SourceRange range, std::string message);
  Diagnostic& stop(Tag tag, SourceRange range, std::string message);
  // Fails with "expected `what`", unless the token itself is a mistake. Then that is reported instead,
  // and any help that the caller adds is dropped.
  Diagnostic& expected(std::string_view what);
  void report_bad_token();
  void resume();

  [[nodiscard]] bool failed() const { return state_ != State::kParsing; }
  [[nodiscard]] size_t error_count() const { return errors_; }

 private:
  enum class State : uint8_t { kParsing, kUnwinding, kStopped };

  void move_to(size_t position);
  Diagnostic& discard();

  std::string_view source_;
  uint32_t file_;
  Diagnostics& diagnostics_;
  Transcript* transcript_;
  Token token_;
  Token previous_;
  Token failed_at_;
  State state_ = State::kParsing;
  size_t errors_ = 0;
  bool starts_line_ = false;
  bool saw_odd_space_ = false;
  Diagnostic discarded_;
};

}  // namespace sonde::ast

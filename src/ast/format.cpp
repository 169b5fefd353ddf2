#include "ast/format.h"

#include <algorithm>
#include <vector>

#include "ast/parser.h"

namespace sonde::ast {
namespace {

constexpr size_t kColumns = 80;
constexpr size_t kIndent = 2;
// Continuation lines align with their bracket only while that leaves them room.
constexpr size_t kDeepestAlignment = 48;

// A token or a comment, and the white space before it.
struct Piece {
  enum class Gap : uint8_t { kNone, kSpace, kSoftBreak, kLine, kBlankLine };

  std::string_view text;
  Role role = Role::kPlain;
  Gap gap = Gap::kSpace;
  bool is_comment = false;
  bool starts_statement = false;  // also set for a closing brace, which is indented like one

  [[nodiscard]] bool starts_line() const { return gap == Gap::kLine || gap == Gap::kBlankLine; }
};
using Gap = Piece::Gap;
using Entry = Transcript::Entry;

bool clings_to_next(const Entry& entry) {
  return entry.role == Role::kPrefix || entry.role == Role::kJoint || entry.role == Role::kPredicate ||
         entry.token.text == "(";
}

bool clings_to_previous(const Entry& entry) {
  return entry.role == Role::kSuffix || entry.role == Role::kJoint || is_among(entry.token.text, ") ] , ;");
}

// Whether the two would read as another token with no space between them, as "-" and "-" would.
bool would_merge(const Token& left, const Token& right) {
  if (left.kind != Token::Kind::kSymbol || right.kind != Token::Kind::kSymbol) return false;
  return lex(std::string(left.text).append(right.text), 0).text != left.text;
}

// Decides what goes between tokens, and puts the comments among them.
class Spacer {
 public:
  Spacer(std::string_view source, const std::vector<Entry>& entries) : source_(source), entries_(entries) {}

  std::vector<Piece> run() {
    size_t position = 0;
    for (size_t index = 0; index < entries_.size(); ++index) {
      const Entry& entry = entries_[index];
      add(source_.substr(position, entry.token.begin - position), piece_for(index));
      position = entry.token.end();
    }
    add(source_.substr(position), {.gap = Gap::kLine, .starts_statement = true});
    return std::move(pieces_);
  }

 private:
  // A block inside an expression stays on its line if it is a single expression with no comment.
  [[nodiscard]] bool is_inline(size_t open) const {
    if (entries_[open].role != Role::kValue) return false;
    for (size_t index = open + 1;; ++index) {
      const Token& token = entries_[index].token;
      const size_t from = entries_[index - 1].token.end();
      if (token.text == "{" || token.text == ";" || source_.substr(from, token.begin - from).contains('/'))
        return false;
      if (token.text == "}") return true;
    }
  }

  Piece piece_for(size_t index) {
    const Entry& entry = entries_[index];
    Piece piece{.text = entry.token.text, .role = entry.role};
    const bool in_line = !inline_blocks_.empty() && inline_blocks_.back();
    if (piece.text == "{") inline_blocks_.push_back(is_inline(index));
    if (piece.text == "}") inline_blocks_.pop_back();
    piece.starts_statement = entry.role == Role::kBody || entry.role == Role::kPredicate ||
                             (!in_line && (entry.starts_line || piece.text == "}"));
    if (index == 0) return piece;

    const Entry& before = entries_[index - 1];
    if (before.token.text == "{" && piece.text == "}") {
      piece.gap = Gap::kNone;
    } else if (piece.starts_statement || before.token.text.starts_with('#')) {
      const bool follows_body =
          inline_blocks_.empty() && before.token.text == "}" && entry.role == Role::kItem;
      piece.gap = follows_body ? Gap::kBlankLine : Gap::kLine;
    } else if (clings_to_next(before) || clings_to_previous(entry)) {
      piece.gap = would_merge(before.token, entry.token) ? Gap::kSpace : Gap::kNone;
    } else if (before.role == Role::kOperator || before.token.text == ",") {
      piece.gap = Gap::kSoftBreak;
    }
    return piece;
  }

  // Adds the comments in `between`, and then `next`. One blank line of the author's is kept.
  void add(std::string_view between, Piece next) {
    Gap first_line = next.starts_line() ? next.gap : Gap::kLine;
    bool has_comment = false;
    size_t newlines = 0;
    while (!between.empty()) {
      const size_t length = comment_length(between);
      if (length == 0) {
        newlines += between.front() == '\n' ? 1 : 0;
      } else {
        Piece comment{
            .text = between.substr(0, length), .is_comment = true, .starts_statement = next.starts_statement};
        while (is_space(comment.text.back())) comment.text.remove_suffix(1);
        if (newlines > 0 || pieces_.empty()) {
          comment.gap = allows_blank(next, newlines) ? Gap::kBlankLine : first_line;
          first_line = Gap::kLine;
        }
        pieces_.push_back(comment);
        has_comment = true;
        newlines = 0;
      }
      between.remove_prefix(std::max<size_t>(length, 1));
    }
    if (has_comment && (next.starts_statement || pieces_.back().text.starts_with("//"))) {
      next.gap = first_line;
    } else if (has_comment && !is_among(next.text, ") ] , ;")) {
      next.gap = Gap::kSpace;
    }
    const bool may_stand_apart =
        next.text != "}" && next.role != Role::kBody && next.role != Role::kPredicate;
    if (may_stand_apart && allows_blank(next, newlines)) next.gap = Gap::kBlankLine;
    pieces_.push_back(next);
  }

  [[nodiscard]] bool allows_blank(const Piece& next, size_t newlines) const {
    return newlines > 1 && next.starts_statement && !pieces_.empty() && pieces_.back().text != "{";
  }

  std::string_view source_;
  const std::vector<Entry>& entries_;
  std::vector<bool> inline_blocks_;  // for each open brace
  std::vector<Piece> pieces_;
};

// Indents the pieces, and fills lines up to kColumns.
class Printer {
 public:
  explicit Printer(std::vector<Piece> pieces) : pieces_(std::move(pieces)) {}

  std::string run() {
    pieces_.pop_back();  // the end of the file
    for (size_t index = 0; index < pieces_.size(); ++index) print(index);
    if (!out_.empty()) out_ += '\n';
    return std::move(out_);
  }

 private:
  struct Bracket {
    size_t statement;     // the column of statements inside it
    size_t continuation;  // the column of lines that continue a statement
  };

  [[nodiscard]] size_t column() const { return out_.size() - line_begin_; }

  // The width from a soft break to the next one that is no deeper in brackets.
  // Counting stops once the line is too long.
  [[nodiscard]] size_t unbroken_width(size_t first) const {
    size_t width = 0;
    int depth = 0;
    for (size_t index = first; index < pieces_.size() && width <= kColumns; ++index) {
      const Piece& piece = pieces_[index];
      const bool breaks = piece.starts_line() || (piece.gap == Gap::kSoftBreak && depth <= 0);
      if (index > first && (breaks || piece.is_comment)) break;
      width += piece.text.size() + (piece.gap == Gap::kNone ? 0 : 1);
      if (is_among(piece.text, "( [")) ++depth;
      if (is_among(piece.text, ") ]")) --depth;
    }
    return width;
  }

  void print(size_t index) {
    const Piece& piece = pieces_[index];
    const bool closes = is_among(piece.text, ") ] }");
    const size_t hanging = brackets_.back().continuation;
    if (closes) brackets_.pop_back();
    const bool overflows = piece.gap == Gap::kSoftBreak && column() + unbroken_width(index) > kColumns &&
                           column() > hanging + kIndent;
    if (index > 0 && (piece.starts_line() || overflows)) {
      out_ += piece.gap == Gap::kBlankLine ? "\n\n" : "\n";
      line_begin_ = out_.size();
      const bool is_aligned = piece.starts_statement || piece.text == "else";
      out_.append(is_aligned ? brackets_.back().statement : hanging, ' ');
    } else if (index > 0 && piece.gap != Gap::kNone) {
      out_ += ' ';
    }
    out_ += piece.text;
    if (const size_t newline = piece.text.rfind('\n'); newline != std::string_view::npos) {
      line_begin_ = out_.size() - piece.text.size() + newline + 1;
    }

    const Bracket outer = brackets_.back();
    if (piece.text == "{") {
      brackets_.push_back(
          {.statement = outer.statement + kIndent, .continuation = outer.statement + (3 * kIndent)});
    } else if (is_among(piece.text, "( [")) {
      const bool has_room = column() <= kDeepestAlignment;
      brackets_.push_back(
          {.statement = outer.statement, .continuation = has_room ? column() : outer.continuation});
    }
  }

  std::vector<Piece> pieces_;
  std::vector<Bracket> brackets_{{.statement = 0, .continuation = 1}};
  std::string out_;
  size_t line_begin_ = 0;
};

}  // namespace

Result<std::string> format(const Sources& sources, uint32_t file, Diagnostics& diagnostics) {
  const size_t errors = diagnostics.error_count();
  Program program;
  Transcript transcript;
  Parser(sources, file, program, diagnostics, {.transcript = &transcript}).script();
  if (diagnostics.error_count() > errors) return diagnosed();
  return Printer(Spacer(sources.text(file), transcript.entries).run()).run();
}

}  // namespace sonde::ast

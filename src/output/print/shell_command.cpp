#include "output/print/shell_command.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"

namespace sonde::output {
namespace {

// Marks a place of data in the code. No command can hold this character.
constexpr char kHole = '\0';
// Ends every here-document whose own delimiter was quoted.
constexpr std::string_view kDelimiter = "sonde_end_of_document";

std::string in_single_quotes(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

// Copies shell code, and refers to a variable at each hole in the way that the quoting there asks for. Were
// it to misjudge the quoting, the data would be split into words or left out, but still not be run.
class HoleFiller {
 public:
  HoleFiller(std::string_view code, std::span<const std::string> data) : rest_(code), data_(data) {}

  Result<std::string> fill() {
    while (!rest_.empty()) TRY(step());
    return std::move(out_);
  }

 private:
  enum class Context : uint8_t {
    kCommand,
    kBackquotes,
    kSingleQuotes,
    kDoubleQuotes,
    kArithmetic,
    kDocument
  };

  struct Document {
    std::string delimiter;
    bool is_quoted = false;
    bool strips_tabs = false;
  };

  [[nodiscard]] Context context() const { return contexts_.back(); }
  [[nodiscard]] bool is_unquoted() const {
    return context() == Context::kCommand || context() == Context::kBackquotes;
  }

  void copy(size_t count) {
    out_ += rest_.substr(0, count);
    rest_.remove_prefix(std::min(count, rest_.size()));
  }
  bool copy_if(std::string_view text) {
    const bool is_next = rest_.starts_with(text);
    if (is_next) copy(text.size());
    return is_next;
  }
  bool enter_if(std::string_view text, Context inner) {
    const bool is_next = copy_if(text);
    if (is_next) contexts_.push_back(inner);
    return is_next;
  }
  bool leave_if(std::string_view text, Context inner) {
    const bool is_next = context() == inner && contexts_.size() > 1 && copy_if(text);
    if (is_next) contexts_.pop_back();
    return is_next;
  }

  Result<> step() {
    if (context() == Context::kDocument && out_.ends_with('\n') && end_document()) return {};
    if (rest_.front() == kHole) return fill_hole();
    if (context() == Context::kSingleQuotes) {
      if (!leave_if("'", Context::kSingleQuotes)) copy(1);
    } else if (context() == Context::kDocument && documents_.front().is_quoted) {
      if (std::string_view("\\$`").contains(rest_.front())) out_ += '\\';
      copy(1);
    } else if (rest_.size() > 1 && rest_[1] == kHole && (rest_[0] == '\\' || rest_[0] == '$')) {
      // Neither may act on the reference that follows. Outside quotes, a backslash would only have quoted.
      if (rest_[0] == '$' || !is_unquoted()) out_ += {'\\', rest_[0]};
      rest_.remove_prefix(1);
    } else if (rest_.front() == '\\') {
      copy(2);
    } else if (!copy_if("$$") && !cross_substitution() && !leave_if("\"", Context::kDoubleQuotes)) {
      if (is_unquoted()) return step_in_command();
      copy(1);
    }
    return {};
  }

  bool cross_substitution() {
    if (enter_if("$((", Context::kArithmetic)) {
      contexts_.push_back(Context::kArithmetic);  // one for each parenthesis
      return true;
    }
    return enter_if("$(", Context::kCommand) || leave_if("`", Context::kBackquotes) ||
           enter_if("`", Context::kBackquotes) || leave_if(")", Context::kArithmetic) ||
           (context() == Context::kArithmetic && enter_if("(", Context::kArithmetic));
  }

  Result<> step_in_command() {
    const bool starts_word = out_.empty() || std::string_view(" \t\n;&|(`").contains(out_.back());
    if (starts_word && rest_.front() == '#') {
      skip_comment();
    } else if (copy_if("<<")) {
      if (!copy_if("<")) return announce_document();
    } else if (copy_if("\n")) {
      if (!documents_.empty() && std::ranges::count(contexts_, Context::kDocument) == 0)
        contexts_.push_back(Context::kDocument);
    } else if (!enter_if("'", Context::kSingleQuotes) && !enter_if("\"", Context::kDoubleQuotes) &&
               !enter_if("(", Context::kCommand) && !leave_if(")", Context::kCommand)) {
      copy(1);
    }
    return {};
  }

  void skip_comment() {
    const std::string_view comment =
        rest_.substr(0, rest_.find_first_of(context() == Context::kBackquotes ? "\n`" : "\n"));
    holes_ += std::ranges::count(comment, kHole);
    rest_.remove_prefix(comment.size());
  }

  // After `<<`. A quoted delimiter would keep variables from being expanded, so it is replaced, and step()
  // escapes the document's text instead.
  Result<> announce_document() {
    Document document{.strips_tabs = copy_if("-")};
    copy(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    for (char quote = 0; !rest_.empty(); rest_.remove_prefix(1)) {
      const char c = rest_.front();
      if (c == kHole) return failure("traced text cannot be the delimiter of a here-document");
      if (quote == 0 && std::string_view(" \t\n;&|()<>").contains(c)) break;
      if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
        quote = quote == 0 ? c : '\0';
        document.is_quoted = true;
      } else if (quote == 0 && c == '\\') {
        document.is_quoted = true;
      } else {
        document.delimiter += c;
      }
    }
    out_ += document.is_quoted ? kDelimiter : document.delimiter;
    documents_.push_back(std::move(document));
    return {};
  }

  // At the start of a line of a here-document.
  bool end_document() {
    const Document& document = documents_.front();
    std::string_view after = rest_;
    std::string_view line = take_until(after, '\n');
    while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
    if (line != document.delimiter) return false;
    out_ += fmt::format("{}\n", document.is_quoted ? kDelimiter : line);
    rest_ = after;
    documents_.pop_front();
    if (documents_.empty()) contexts_.pop_back();
    return true;
  }

  Result<> fill_hole() {
    rest_.remove_prefix(1);
    const std::string_view text = trim(data_[holes_]);
    const std::string name = fmt::format("sonde_{}", ++holes_);
    // Inside $(...) the data is a command's argument again, but any other text in $((...)) is evaluated.
    const auto around = std::find_if(contexts_.rbegin(), contexts_.rend(),
                                     [](Context each) { return each != Context::kDoubleQuotes; });
    if (*around == Context::kArithmetic && !to_unsigned(text.substr(text.starts_with('-') ? 1 : 0)))
      return failure("the shell would evaluate traced text in $((...)) that is not a number");
    if (context() == Context::kSingleQuotes) {
      out_ += fmt::format(R"('"${{{}}}"')", name);
    } else if (context() == Context::kArithmetic || context() == Context::kDocument) {
      out_ += fmt::format("${{{}}}", name);
    } else {
      // This form is one word both inside and outside double quotes.
      out_ += fmt::format(R"(${{{0}+"${0}"}})", name);
    }
    return {};
  }

  std::string_view rest_;
  std::span<const std::string> data_;
  size_t holes_ = 0;  // that have been passed
  std::string out_;
  std::vector<Context> contexts_{Context::kCommand};
  std::deque<Document> documents_;  // announced and not yet ended
};

}  // namespace

Result<std::string> shell_command(std::span<const ShellPiece> pieces) {
  std::string assignments;
  std::string code;
  std::vector<std::string> data;
  for (const ShellPiece& piece : pieces) {
    std::string text = piece.text;
    std::erase(text, kHole);
    if (!piece.is_data) {
      code += text;
      continue;
    }
    code += kHole;
    assignments += fmt::format("sonde_{}={}; ", data.size() + 1, in_single_quotes(text));
    data.push_back(std::move(text));
  }
  if (data.empty()) return code;
  return assignments + TRY(HoleFiller(code, data).fill());
}

}  // namespace sonde::output

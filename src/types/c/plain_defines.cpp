#include "types/c/plain_defines.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.h"

namespace sonde::types {
namespace {

std::string without_comments(std::string_view line) {
  std::string clean;
  bool is_quoted = false;
  while (!line.empty() && (is_quoted || !line.starts_with("//"))) {
    size_t length = 1;
    if (line.starts_with("\\\n") || line.starts_with("\\\r\n")) {
      length = line.find('\n') + 1;
    } else if (!is_quoted && line.starts_with("/*")) {
      length = std::min(line.find("*/", 2), line.size()) + 2;
      clean += ' ';
    } else {
      if (line.front() == '"') is_quoted = !is_quoted;
      if (is_quoted && line.front() == '\\') length = 2;
      clean += line.substr(0, length);
    }
    line.remove_prefix(std::min(length, line.size()));
  }
  return clean;
}

std::string take_identifier(std::string_view& text) {
  text = trim(text);
  size_t length = 0;
  while (length < text.size() &&
         (std::isalpha(static_cast<unsigned char>(text[length])) != 0 || text[length] == '_' ||
          (length > 0 && std::isdigit(static_cast<unsigned char>(text[length])) != 0))) {
    ++length;
  }
  std::string identifier(text.substr(0, length));
  text.remove_prefix(length);
  return identifier;
}

// Each method returns false if its line needs Clang.
class PlainReader {
 public:
  explicit PlainReader(const std::function<bool()>& has_btf) : has_btf_(has_btf) {}

  bool read(std::string_view definition) {
    const std::optional<Directive> line = parse_directive(definition);
    if (!line) return !is_live();
    if (line->keyword.starts_with("if")) return open(*line);
    if (line->keyword == "else" || line->keyword == "endif") return turn(line->keyword == "endif");
    if (line->keyword.starts_with("el")) return false;
    return !is_live() || define(*line);
  }

  std::optional<Defines> finish() {
    return branches_.empty() ? std::optional(std::move(defines_)) : std::nullopt;
  }

 private:
  struct Branch {
    bool is_live;
    bool is_else = false;
  };

  [[nodiscard]] bool is_live() const { return dead_branches_ == 0; }

  bool open(const Directive& line) {
    bool holds = false;
    if (is_live()) {
      const bool may_be_predefined =
          line.name.starts_with('_') || line.name == "linux" || line.name == "unix";
      if ((line.keyword != "ifdef" && line.keyword != "ifndef") || line.name.empty() || may_be_predefined)
        return false;
      const bool is_defined = defines_.contains(line.name) || (line.name == kHaveBtf && has_btf_());
      holds = is_defined == (line.keyword == "ifdef");
    }
    branches_.push_back({.is_live = holds});
    dead_branches_ += holds ? 0 : 1;
    return true;
  }

  bool turn(bool closes) {
    if (branches_.empty() || (!closes && branches_.back().is_else)) return false;
    const bool was_live = branches_.back().is_live;
    dead_branches_ -= was_live ? 0 : 1;
    branches_.pop_back();
    if (closes) return true;
    branches_.push_back({.is_live = !was_live, .is_else = true});
    dead_branches_ += was_live ? 1 : 0;
    return true;
  }

  bool define(const Directive& line) {
    if (line.name.empty() || line.name == kHaveBtf) return false;
    if (line.keyword == "undef") {
      defines_.erase(line.name);
      return true;
    }
    // Scripts have no character literals, so Clang must work those out.
    if (line.keyword != "define" || line.rest.starts_with('(') || line.rest.contains('\'')) return false;
    defines_[line.name] = trim(line.rest);
    return true;
  }

  const std::function<bool()>& has_btf_;
  Defines defines_;
  std::vector<Branch> branches_;
  size_t dead_branches_ = 0;
};

}  // namespace

std::optional<Directive> parse_directive(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#')) return std::nullopt;
  const std::string clean = without_comments(line.substr(1));
  std::string_view rest = clean;
  return Directive{
      .keyword = take_identifier(rest), .name = take_identifier(rest), .rest = std::string(rest)};
}

std::optional<Defines> read_plain_defines(std::span<const std::string_view> definitions,
                                          const std::function<bool()>& has_btf) {
  PlainReader reader(has_btf);
  for (const std::string_view definition : definitions) {
    if (!reader.read(definition)) return std::nullopt;
  }
  return reader.finish();
}

}  // namespace sonde::types

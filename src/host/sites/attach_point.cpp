#include "host/sites/attach_point.h"

#include <algorithm>

#include "base/number.h"
#include "base/text.h"

namespace sonde::sites {
namespace {

Outcome<std::string> with_parameters(std::string_view text, std::span<const std::string> parameters) {
  std::string result;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (quoted || text[i] != '$' || !starts_with_digit(text.substr(i + 1))) {
      if (quoted && text[i] == '\\' && i + 1 < text.size()) {
        result += text[i++];
      } else if (text[i] == '"') {
        quoted = !quoted;
      }
      result += text[i];
      continue;
    }
    const size_t end = std::min(text.find_first_not_of("0123456789", i + 1), text.size());
    const std::string_view spelling = text.substr(i, end - i);
    const uint64_t number = to_unsigned(spelling.substr(1)).value_or(0);
    if (number == 0) return malformed(fmt::format("there is no parameter {}", spelling), "the first is $1");
    if (number > parameters.size()) {
      return malformed(fmt::format("this probe needs the positional parameter {}", spelling),
                       "give it on the command line, after the script");
    }
    result += parameters[number - 1];
    i = end - 1;
  }
  return result;
}

}  // namespace

Outcome<AttachPoint> parse_attach_point(std::string_view text, std::span<const std::string> parameters) {
  const std::string expanded = TRY(with_parameters(trim(text), parameters));
  std::vector<std::string> parts(1);
  bool quoted = false;
  for (size_t i = 0; i < expanded.size(); ++i) {
    const char next = expanded[i];
    if (next == '"') {
      quoted = !quoted;
    } else if (quoted && next == '\\' && i + 1 < expanded.size()) {
      parts.back() += expanded[++i];
    } else if (!quoted && next == ':') {
      parts.emplace_back();
    } else if (!quoted && next == '=' && parts.size() == 1) {
      parts.back().clear();  // a probe's optional name means nothing yet
    } else {
      parts.back() += next;
    }
  }
  if (quoted) return malformed("this probe's name has an unclosed quote");
  // In "kprobe@FILE:LINE" nothing comes before the file.
  if (const size_t at = parts.front().find('@'); at != std::string::npos) {
    parts.insert(parts.begin() + 1, parts.front().substr(at));
    parts.front().resize(at);
  }
  return AttachPoint{.provider = parts.front(), .parts = {parts.begin() + 1, parts.end()}};
}

std::string join_parts(std::span<const std::string> parts) {
  std::string text;
  for (const std::string& part : parts) text += part + ":";
  if (!text.empty()) text.pop_back();
  return text;
}

std::string quoted_if_need_be(std::string_view part) {
  // In a name, a slash could begin the predicate.
  const bool is_path = part.starts_with('/') || part.starts_with("./") || part.starts_with("../");
  if (part.find_first_of(" \t,{};:\"$") == std::string_view::npos && (is_path || !part.contains('/')))
    return std::string(part);
  std::string text = "\"";
  for (const char next : part) text.append(next == '"' || next == '\\' ? "\\" : "").push_back(next);
  return text + '"';
}

Outcome<uint64_t> parse_count(std::string_view text, std::string_view what) {
  const std::optional<Number> number = parse_number(text);
  if (!number || number->is_negative) {
    return malformed(fmt::format("the {} must be a whole number, not '{}'", what, text));
  }
  return number->bits;
}

Outcome<FunctionOffset> parse_function_offset(std::string_view text) {
  const size_t plus = text.rfind('+');
  // C++ operators have plus signs too.
  if (plus == std::string_view::npos ||
      (text.contains("operator") && !starts_with_digit(text.substr(plus + 1)))) {
    return FunctionOffset{.name = std::string(text)};
  }
  const uint64_t offset = TRY(parse_count(text.substr(plus + 1), "offset"));
  if (has_wildcard(text)) return malformed("an offset needs one function, not a wildcard");
  return FunctionOffset{.name = std::string(text.substr(0, plus)), .offset = offset};
}

bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

}  // namespace sonde::sites

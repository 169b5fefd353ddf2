#include "output/trace/rewrite.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>
#include <optional>
#include <vector>

#include "output/bytes.h"
#include "output/trace/integer.h"

namespace sonde::output::trace {

namespace {

constexpr std::string_view kEntryPrefix = "->ent.";

struct Helper {
  std::string_view name;
  std::string_view body;  // {0} and {1} are its arguments, {2} the nanoseconds of a jiffy
};

constexpr std::array<Helper, 9> kHelpers{{
    {"__builtin_expect", "({0})"},
    {"__builtin_constant_p", "0"},
    {"__fswab16", "(((({0}) & 0xff) << 8) | ((({0}) >> 8) & 0xff))"},
    {"__get_sockaddr", "__get_dynamic_array({0})"},
    {"__get_rel_sockaddr", "__get_rel_dynamic_array({0})"},
    {"__print_dynamic_array",
     "__print_array(__get_dynamic_array({0}), __get_dynamic_array_len({0}) / ({1}), {1})"},
    {"__print_ns_to_secs", "(({0}) / 1000000000UL)"},
    {"__print_ns_without_secs", "(({0}) % 1000000000UL)"},
    {"jiffies_to_msecs", "((({0}) * {2}UL) / 1000000)"},
}};

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

size_t token_size(std::string_view text) {
  if (is_word_character(text[0])) return std::ranges::find_if_not(text, is_word_character) - text.begin();
  if (text[0] != '"' && text[0] != '\'') return text.starts_with("->") ? 2 : 1;
  size_t size = 1;
  while (size < text.size() && text[size] != text[0]) size += text[size] == '\\' ? 2 : 1;
  return std::min(size + 1, text.size());
}

uint64_t jiffy_nanoseconds() {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return tick.tv_nsec;
}

std::string_view trimmed(std::string_view text) {
  text = slice(text, text.find_first_not_of(" \t"));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string with_tabs_escaped(std::string_view text) {
  std::string result;
  for (const char c : text) result += c == '\t' ? std::string("\\t") : std::string(1, c);
  return result;
}

class Rewriter {
 public:
  Rewriter(std::string_view text, Names& names) : rest_(text), names_(names) {}

  // Up to the end, or with `in_call` up to the comma or parenthesis that ends an argument.
  std::string run(bool in_call) {
    std::string result;
    std::string_view previous;
    for (int depth = 0; !rest_.empty();) {
      const std::string_view token = rest_.substr(0, token_size(rest_));
      if (in_call && depth == 0 && (token == "," || token == ")")) break;
      depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      rest_.remove_prefix(token.size());
      result += previous == "->" || previous == "." ? std::string(token) : replacement(token);
      previous = token;
    }
    return result;
  }

 private:
  std::array<std::string, 2> arguments() {
    std::array<std::string, 2> found;
    rest_ = slice(trimmed(rest_), 1);
    for (size_t i = 0; !rest_.empty(); ++i) {
      const std::string argument = run(true);
      if (i < found.size()) found[i] = trimmed(argument);
      const bool is_last = rest_.starts_with(')');
      rest_ = slice(rest_, 1);
      if (is_last) break;
    }
    return found;
  }

  std::string call(std::string_view name) {
    if (name == "__print_symbolic_u64" || name == "__print_flags_u64") {
      return std::string(name.substr(0, name.rfind('_')));
    }
    if (name == "sizeof") {
      const std::string operand = arguments()[0];
      const size_t size = operand.contains("->") ? 0 : type_named(operand).size;
      return size != 0 ? fmt::format("{}UL", size) : fmt::format("sizeof({})", operand);
    }
    const auto* const helper = std::ranges::find(kHelpers, name, &Helper::name);
    if (helper == kHelpers.end()) return std::string(name);
    const auto [first, second] = arguments();
    return fmt::format(fmt::runtime(helper->body), first, second, jiffy_nanoseconds());
  }

  std::string replacement(std::string_view token) {
    if (token.size() == 3 && token[0] == '\'') return std::to_string(static_cast<int>(token[1]));
    if (token[0] == '"') return with_tabs_escaped(token);
    if (token == "REC" && rest_.starts_with(kEntryPrefix)) {
      rest_.remove_prefix(kEntryPrefix.size());
      return "REC->common_";
    }
    if (token == "true" || token == "false") return token == "true" ? "1" : "0";
    // libtraceevent has no unary &, and takes a field for its own address anyway.
    if (token == "&" && rest_.starts_with("REC->") && starts_argument_) return "";
    if (token != " ") starts_argument_ = token == "," || token == "(";
    if (token == "," && (trimmed(rest_).starts_with("{ }") || trimmed(rest_).starts_with("{}"))) {
      rest_ = slice(rest_, rest_.find('}') + 1);
      return "";
    }
    if (!is_word_character(token[0]) || std::isdigit(static_cast<unsigned char>(token[0])) != 0) {
      return std::string(token);
    }
    if (trimmed(rest_).starts_with('(')) return call(token);
    // Looking up a name reads the kernel's types, which the names of types and fields need not cause.
    const bool may_be_enumerator =
        token != "REC" && std::ranges::any_of(token, [](char c) { return c >= 'A' && c <= 'Z'; });
    const std::optional<int64_t> value = may_be_enumerator ? names_.kernel_enumerator(token) : std::nullopt;
    return value ? fmt::format("({})", *value) : std::string(token);
  }

  std::string_view rest_;
  Names& names_;
  bool starts_argument_ = false;
};

}  // namespace

std::string rewrite_format(std::string_view text, Names& names) {
  const size_t start = std::min(text.find("\nprint fmt:"), text.size());
  return std::string(text.substr(0, start)) + Rewriter(text.substr(start), names).run(false);
}

}  // namespace sonde::output::trace

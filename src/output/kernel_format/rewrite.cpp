#include "output/kernel_format/rewrite.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>
#include <optional>
#include <vector>

#include "output/data/value.h"
#include "output/kernel_format/integer.h"

namespace sonde::output::trace {

namespace {

constexpr std::string_view kPrintFmt = "\nprint fmt:";
constexpr int kDeepest = 200;
constexpr size_t kLongestArgument = 1 << 16;  // of those that get repeated

struct Helper {
  std::string_view name;
  std::string_view body;  // {0} and {1} are its arguments, {2} the nanoseconds of a jiffy
};

constexpr std::array<Helper, 12> kHelpers{{
    {"__builtin_expect", "{0}"},
    {"__builtin_constant_p", "0"},
    {"__builtin_bswap16", "({0} & 0xff) << 8 | ({0} >> 8 & 0xff)"},
    {"__builtin_bswap32", "(u32)__builtin_bswap16({0}) << 16 | __builtin_bswap16({0} >> 16)"},
    {"__builtin_bswap64", "(u64)__builtin_bswap32({0}) << 32 | __builtin_bswap32((u64){0} >> 32)"},
    {"__fswab16", "__builtin_bswap16({0})"},
    {"__get_sockaddr", "__get_dynamic_array({0})"},
    {"__get_rel_sockaddr", "__get_rel_dynamic_array({0})"},
    {"__print_dynamic_array",
     "__print_array(__get_dynamic_array({0}), __get_dynamic_array_len({0}) / {1}, {1})"},
    {"__print_ns_to_secs", "{0} / 1000000000UL"},
    {"__print_ns_without_secs", "{0} % 1000000000UL"},
    {"jiffies_to_msecs", "{0} * {2}UL / 1000000"},
}};

// From the loosest to the tightest.
constexpr std::array<std::string_view, 10> kOperators{
    " || ", " && ", " | ", " ^ ", " & ", " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};

int precedence_of(std::string_view token) {
  const std::string spaced = fmt::format(" {} ", token);
  const auto* const level =
      std::ranges::find_if(kOperators, [&](std::string_view all) { return all.contains(spaced); });
  return level == kOperators.end() ? -1 : static_cast<int>(level - kOperators.begin());
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_name(std::string_view token) {
  return !token.empty() && is_word_character(token[0]) &&
         std::isdigit(static_cast<unsigned char>(token[0])) == 0;
}

size_t token_size(std::string_view text) {
  if (is_word_character(text[0])) return std::ranges::find_if_not(text, is_word_character) - text.begin();
  if (text[0] != '"' && text[0] != '\'') {
    const std::string_view pair = text.substr(0, 2);
    return pair == "->" || (!pair.contains(' ') && precedence_of(pair) >= 0) ? pair.size() : 1;
  }
  size_t size = 1;
  while (size < text.size() && text[size] != text[0]) size += text[size] == '\\' ? 2 : 1;
  return std::min(size + 1, text.size());
}

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!(text = slice(text, text.find_first_not_of(" \t\n"))).empty()) {
    tokens.push_back(text.substr(0, token_size(text)));
    text.remove_prefix(tokens.back().size());
  }
  return tokens;
}

uint64_t jiffy_nanoseconds() {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return tick.tv_nsec;
}

std::string grouped(const std::string& operation) { return "(same)(" + operation + ")"; }

std::string joined(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : ", ").append(item);
  return text;
}

class Rewriter {
 public:
  Rewriter(std::string_view text, Names& names, int depth)
      : tokens_(tokens_of(text)), names_(names), depth_(depth) {}

  std::optional<std::string> run() {
    const std::string text = joined(list(""));
    return has_failed_ ? std::nullopt : std::optional(text);
  }

 private:
  [[nodiscard]] std::string_view peek(size_t ahead = 0) const {
    return !has_failed_ && next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : "";
  }
  std::string take() {
    std::string token(peek());
    ++next_;
    return token;
  }
  bool accept(std::string_view token) { return peek() == token && take() == token; }
  void require(bool condition) { has_failed_ = has_failed_ || !condition; }

  std::vector<std::string> list(std::string_view closer) {
    std::vector<std::string> items;
    while (!has_failed_ && peek() != closer) {
      // An empty entry only ends a table.
      if (std::string item = expression(); item != "{}") items.push_back(std::move(item));
      if (!accept(",")) break;
    }
    require(accept(closer));
    return items;
  }

  std::string expression() {
    std::string condition = binary(0);
    if (!accept("?")) return condition;
    require(++depth_ < kDeepest);
    require(peek() != ":" || condition.size() < kLongestArgument);
    const std::string chosen = peek() == ":" ? condition : expression();
    require(accept(":"));
    const std::string otherwise = expression();
    --depth_;
    return grouped(condition + " ? " + chosen + " : " + otherwise);
  }

  std::string binary(int loosest) {
    std::string left = unary();
    for (int length = 0; precedence_of(peek()) >= loosest; ++length) {
      require(length < kDeepest);
      const std::string op = take();
      left = grouped(fmt::format("{} {} {}", left, op, binary(precedence_of(op) + 1)));
    }
    return left;
  }

  // The type of the cast that begins here, which is then passed over.
  std::optional<std::string> cast() {
    if (peek() != "(" || !is_name(peek(1))) return std::nullopt;
    std::string type(peek(1));
    size_t end = 2;
    for (; is_name(peek(end)) || peek(end) == "*"; ++end) type.append(" ").append(peek(end));
    const std::string_view after = peek(end + 1);
    if (peek(end) != ")" || after.empty()) return std::nullopt;
    const bool operand_follows =
        is_word_character(after[0]) || after == "(" || after == "~" || after == "!" || after[0] == '"';
    if (!operand_follows && !((after == "-" || after == "&") && type_named(type).size != 0))
      return std::nullopt;
    next_ += end + 1;
    return type;
  }

  std::string unary() {
    require(++depth_ < kDeepest);
    std::string text;
    if (const std::optional<std::string> type = cast()) {
      text = "(" + *type + ")" + unary();
    } else if (accept("&") || accept("+")) {
      text = unary();  // libtraceevent takes a field for its own address
    } else if (peek() == "-" || peek() == "~" || peek() == "!") {
      const std::string op = take();
      text = grouped(op + unary());
    } else {
      text = primary();
      while (accept("[")) text = grouped(fmt::format("{}[{}]", text, joined(list("]"))));
    }
    --depth_;
    return text;
  }

  std::string primary() {
    if (accept("(")) {
      const std::vector<std::string> inner = list(")");
      require(inner.size() == 1);
      return joined(inner) == "REC" ? member() : joined(inner);
    }
    if (accept("{")) return "{" + joined(list("}")) + "}";
    if (peek().starts_with('"')) return strings();
    std::string token = take();
    if (token.size() == 3 && token[0] == '\'') return std::to_string(static_cast<int>(token[1]));
    require(!token.empty() && is_word_character(token[0]));
    if (token == "REC" && peek() == "->") return member();
    if (token == "sizeof") return size_of();
    if (accept("(")) return call(token, list(")"));
    return is_name(token) ? constant(token) : token;
  }

  std::string strings() {
    std::string text = "\"";
    while (peek().starts_with('"')) {
      const std::string literal = take();
      for (const char c : slice(literal, 1, literal.size() - 2))
        text += c == '\t' ? std::string("\\t") : std::string(1, c);
    }
    return text + '"';
  }

  std::string member() {
    require(accept("->"));
    const std::string name = take();
    return name == "ent" && accept(".") ? "REC->common_" + take() : "REC->" + name;
  }

  std::string size_of() {
    std::string operand;
    require(accept("("));
    while (!peek().empty() && peek() != ")") operand.append(operand.empty() ? "" : " ").append(take());
    require(accept(")"));
    const size_t size = operand.contains("->") ? 0 : type_named(operand).size;
    if (size != 0) return fmt::format("{}UL", size);
    std::erase(operand, ' ');
    return "sizeof(" + operand + ")";
  }

  std::string call(std::string name, std::vector<std::string> arguments) {
    if (name == "__print_symbolic_u64" || name == "__print_flags_u64") name.resize(name.rfind('_'));
    if (name == "__print_symbolic" && arguments.size() == 1) arguments.emplace_back("{-1, 0}");
    const auto* const helper = std::ranges::find(kHelpers, name, &Helper::name);
    if (helper == kHelpers.end()) return name + "(" + joined(arguments) + ")";

    arguments.resize(2);
    require(joined(arguments).size() < kLongestArgument);
    if (has_failed_) return "";
    const std::string body =
        fmt::format(fmt::runtime(helper->body), arguments[0], arguments[1], jiffy_nanoseconds());
    const std::optional<std::string> text = Rewriter(body, names_, depth_).run();
    require(text.has_value());
    return text.value_or("");
  }

  std::string constant(const std::string& name) {
    if (name == "true" || name == "false") return name == "true" ? "1" : "0";
    // Looking up a name reads the kernel's types, which the names of fields need not cause.
    const bool has_capital = std::ranges::any_of(name, [](char c) { return c >= 'A' && c <= 'Z'; });
    const std::optional<int64_t> value =
        has_capital && name != "REC" ? names_.kernel_enumerator(name) : std::nullopt;
    if (!value) return name;
    return *value < 0 ? grouped(std::to_string(*value)) : std::to_string(*value);
  }

  std::vector<std::string_view> tokens_;
  size_t next_ = 0;
  Names& names_;
  int depth_;
  bool has_failed_ = false;
};

}  // namespace

std::string rewrite_format(std::string_view text, Names& names) {
  const size_t start = text.find(kPrintFmt);
  if (start == std::string_view::npos) return std::string(text);
  const size_t end = start + kPrintFmt.size();
  return fmt::format("{} {}\n", text.substr(0, end), Rewriter(text.substr(end), names, 0).run().value_or(""));
}

}  // namespace sonde::output::trace

#include "output/kernel_format/print_fmt.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "base/scoped_value.h"
#include "base/text.h"
#include "output/kernel_format/evaluator.h"

namespace sonde::output::trace {

namespace {

using Kind = Expression::Kind;

constexpr int kDeepest = 400;

// A helper that is one node. `text` and `size` become the node's text and value.
struct Helper {
  std::string_view name;
  Kind kind;
  size_t operand_count;
  std::string_view text;
  uint64_t size = 0;
};

// Each helper that starts with __get_ has a twin that starts with __get_rel_.
constexpr std::array<Helper, 17> kHelpers{{
    {"__get_str", Kind::kField, 1},
    {"__get_dynamic_array", Kind::kField, 1},
    {"__get_sockaddr", Kind::kField, 1},
    {"__get_dynamic_array_len", Kind::kLength, 1},
    {"__get_bitmask", Kind::kBitmap, 1},
    {"__get_cpumask", Kind::kBitmap, 1},
    {"__print_flags", Kind::kFlags, 2},
    {"__print_flags_u64", Kind::kFlags, 2},
    {"__print_symbolic", Kind::kSymbolic, 1},
    {"__print_symbolic_u64", Kind::kSymbolic, 1},
    {"__print_hex", Kind::kHex, 2, " "},
    {"__print_hex_str", Kind::kHex, 2},
    {"__print_array", Kind::kArray, 3},
    {"__fswab16", Kind::kSwap, 1, "", 2},
    {"__builtin_bswap16", Kind::kSwap, 1, "", 2},
    {"__builtin_bswap32", Kind::kSwap, 1, "", 4},
    {"__builtin_bswap64", Kind::kSwap, 1, "", 8},
}};

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_word(std::string_view token) { return !token.empty() && is_word_character(token[0]); }
bool is_name(std::string_view token) { return is_word(token) && std::isdigit(token[0]) == 0; }

size_t token_size(std::string_view text) {
  if (is_word(text)) return std::ranges::find_if_not(text, is_word_character) - text.begin();
  if (text[0] != '"' && text[0] != '\'') {
    const std::string_view pair = text.substr(0, 2);
    return pair == "->" || find_operator(pair) != nullptr ? pair.size() : 1;
  }
  size_t size = 1;
  while (size < text.size() && text[size] != text[0]) size += text[size] == '\\' ? 2 : 1;
  return std::min(size + 1, text.size());
}

std::string unquoted(std::string_view literal) {
  std::string text;
  for (size_t at = 1; at + 1 < literal.size(); ++at) {
    const bool is_escaped = literal[at] == '\\';
    const char c = literal[is_escaped ? ++at : at];
    text += is_escaped && c == 'n' ? '\n' : is_escaped && c == 't' ? '\t' : c;
  }
  return text;
}

Expression literal(const std::string& text) { return {.text = text, .value = parse_literal(text.c_str())}; }

Expression node(Expression result, auto... operands) {
  (result.operands.push_back(std::move(operands)), ...);
  return result;
}

Expression operation(Expression left, std::string_view op, Expression right) {
  return node({.kind = Kind::kBinary, .op = find_operator(op)}, std::move(left), std::move(right));
}

Expression negated(Expression operand) { return operation(literal("0"), "-", std::move(operand)); }

// A table ends at its first row without a name. A row whose value only the kernel knows is left out.
std::vector<Name> names_in(std::span<const Expression> rows) {
  std::vector<Name> names;
  for (const Expression& row : rows) {
    if (row.operands.size() != 2 || row.operands[1].kind != Kind::kString) break;
    const Integer value = Evaluator("").number(row.operands[0]);
    if (value.is_known) names.push_back({value.bits, row.operands[1].text});
  }
  return names;
}

// After a failure there are no more tokens, so every loop and recursion ends.
class Parser {
 public:
  Parser(std::string_view text, const host::TracepointFormat& format, Names& names)
      : format_(format), names_(names) {
    while (!(text = slice(text, text.find_first_not_of(" \t\n"))).empty()) {
      tokens_.push_back(text.substr(0, token_size(text)));
      text.remove_prefix(tokens_.back().size());
    }
  }

  PrintFmt parse() {
    require(peek().starts_with('"'));
    const auto pieces = parse_format(primary().text, FormatDialect::kKernel);
    accept(",");
    std::vector<Expression> arguments = list("");
    return has_failed_ || !pieces ? PrintFmt{} : PrintFmt{*pieces, std::move(arguments)};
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

  std::vector<Expression> list(std::string_view closer) {
    std::vector<Expression> items;
    while (!has_failed_ && peek() != closer) {
      items.push_back(expression());
      if (!accept(",")) break;
    }
    require(accept(closer));
    return items;
  }

  Expression expression() {
    Expression result = binary(0);
    if (!accept("?")) return result;
    const ScopedValue depth(depth_, depth_ + 1);
    result = node({.kind = Kind::kConditional}, std::move(result));
    if (peek() != ":") result.operands.push_back(expression());
    require(accept(":"));
    result.operands.push_back(expression());
    return result;
  }

  Expression binary(int loosest) {
    Expression left = unary();
    const ScopedValue depth(depth_, depth_);
    for (const Operator* op; (op = find_operator(peek())) != nullptr && op->precedence >= loosest; ++depth_) {
      take();
      left = operation(std::move(left), op->text, binary(op->precedence + 1));
    }
    return left;
  }

  // If a cast begins here, this passes over it and gives its type.
  std::optional<std::string> cast() {
    if (peek() != "(" || !is_name(peek(1))) return std::nullopt;
    std::string type(peek(1));
    size_t end = 2;
    for (; is_name(peek(end)) || peek(end) == "*"; ++end) type.append(" ").append(peek(end));
    const std::string_view after = peek(end + 1);
    const bool operand_follows = is_word(after) || after == "(" || after == "~" || after == "!" ||
                                 after.starts_with('"') ||
                                 ((after == "-" || after == "&") && type_named(type).size != 0);
    if (peek(end) != ")" || !operand_follows) return std::nullopt;
    next_ += end + 1;
    return type;
  }

  Expression unary() {
    const ScopedValue depth(depth_, depth_ + 1);
    require(depth_ < kDeepest);
    if (const std::optional<std::string> type = cast())
      return node({.kind = Kind::kCast, .text = *type}, unary());
    if (accept("&") || accept("+")) return unary();  // a field stands for its own address
    if (accept("-")) return negated(unary());
    if (accept("~")) return operation(negated(literal("1")), "^", unary());
    if (accept("!")) return operation(literal("0"), "==", unary());
    Expression result = primary();
    if (result.text == "REC" && accept("->")) result = member();
    for (; accept("["); ++depth_) {
      result = node({.kind = Kind::kElement}, std::move(result), expression());
      require(accept("]"));
    }
    return result;
  }

  Expression primary() {
    if (accept("(")) {
      Expression inner = expression();
      require(accept(")"));
      return inner;
    }
    if (accept("{")) return {.kind = Kind::kBraces, .operands = list("}")};
    if (peek().starts_with('"')) {
      Expression string{.kind = Kind::kString};
      while (peek().starts_with('"')) string.text += unquoted(take());
      return string;
    }
    const std::string token = take();
    if (token.starts_with('\'')) return literal(std::to_string(unquoted(token)[0]));
    require(is_word(token));
    if (!accept("(")) return constant(token);
    return token == "sizeof" ? size_of() : call(token, list(")"));
  }

  Expression member() {
    const std::string name = take();
    if (const Field* const field = format_.field(name)) return {.kind = Kind::kField, .field = field};
    // A probe is not given the common fields.
    const bool is_common = name.starts_with("common_") || (name == "ent" && accept(".") && is_name(take()));
    return is_common ? literal("0") : Expression{.kind = Kind::kField};
  }

  Expression dynamic_field(Kind kind, const Expression& name) {
    const Field* const field = format_.field(name.text);
    require(field != nullptr);
    return {.kind = kind, .field = field};
  }

  Expression size_of() {
    std::string operand;
    while (!peek().empty() && peek() != ")") operand.append(operand.empty() ? "" : " ").append(take());
    constexpr std::string_view kMember = "REC -> ";
    const Field* const field =
        operand.starts_with(kMember) ? format_.field(operand.substr(kMember.size())) : nullptr;
    const size_t size = field != nullptr         ? field->size
                        : operand.contains("->") ? 0
                                                 : type_named(operand).size;
    require(accept(")") && size != 0);
    return literal(std::to_string(size) + "UL");
  }

  Expression call(std::string name, std::vector<Expression> operands) {
    if (name.starts_with("__get_rel_")) name.erase(name.find("rel_"), 4);
    const auto* const helper = std::ranges::find(kHelpers, name, &Helper::name);
    require(operands.size() >= (helper != kHelpers.end() ? helper->operand_count : 1));
    if (has_failed_) return {};
    if (helper == kHelpers.end()) return composite(name, operands);

    if (name.starts_with("__get_")) return dynamic_field(helper->kind, operands[0]);
    std::vector<Name> names = names_in(std::span(operands).subspan(helper->operand_count));
    operands.resize(helper->operand_count);
    return {.kind = helper->kind,
            .text = std::string(helper->text),
            .value = {.bits = helper->size},
            .names = std::move(names),
            .operands = std::move(operands)};
  }

  // The helpers that can be said in terms of other nodes.
  Expression composite(std::string_view name, std::span<Expression> operands) {
    Expression first = std::move(operands[0]);
    if (name == "__builtin_expect") return first;
    if (name == "__builtin_constant_p") return literal("0");
    if (name == "__print_ns_to_secs") return operation(std::move(first), "/", literal("1000000000UL"));
    if (name == "__print_ns_without_secs") return operation(std::move(first), "%", literal("1000000000UL"));
    if (name == "jiffies_to_msecs") {
      timespec tick{};
      clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
      const Expression nanoseconds = literal(std::to_string(tick.tv_nsec) + "UL");
      return operation(operation(std::move(first), "*", nanoseconds), "/", literal("1000000"));
    }
    require(name == "__print_dynamic_array" && operands.size() == 2);
    if (has_failed_) return {};
    const Expression size{.value = Evaluator("").number(operands[1])};
    const Expression count = operation(dynamic_field(Kind::kLength, first), "/", size);
    return node({.kind = Kind::kArray}, dynamic_field(Kind::kField, first), count, size);
  }

  Expression constant(const std::string& word) {
    if (word == "true" || word == "false") return literal(word == "true" ? "1" : "0");
    // Looking up an enumerator reads the kernel's types, so names in lower case are not looked up.
    const bool may_be_enumerator = is_name(word) && word != "REC" && word != lower_case(word);
    const std::optional<int64_t> value = may_be_enumerator ? names_.kernel_enumerator(word) : std::nullopt;
    if (value && *value < 0) return negated(literal(std::to_string(*value).substr(1)));
    return literal(value ? std::to_string(*value) : word);
  }

  const host::TracepointFormat& format_;
  Names& names_;
  std::vector<std::string_view> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  bool has_failed_ = false;
};

}  // namespace

PrintFmt parse_print_fmt(const host::TracepointFormat& format, Names& names) {
  constexpr std::string_view kLabel = "\nprint fmt:";
  const std::string_view line = slice(format.text, format.text.find(kLabel));
  return Parser(slice(line, kLabel.size()), format, names).parse();
}

}  // namespace sonde::output::trace

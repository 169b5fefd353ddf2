#include <fmt/core.h>

#include "ast/operators.h"
#include "ast/parser.h"

namespace sonde::ast {
namespace {

bool starts_type(std::string_view word) { return is_among(word, "typeof struct union enum"); }

std::optional<UnaryOp> unary_operator(std::string_view text) {
  if (text == "-") return UnaryOp::kNegate;
  if (text == "!") return UnaryOp::kNot;
  if (text == "~") return UnaryOp::kComplement;
  if (text == "*") return UnaryOp::kDereference;
  if (text == "&") return UnaryOp::kAddressOf;
  return std::nullopt;
}

}  // namespace

NodeRef Parser::expression(NodeRef first) {
  const uint32_t begin = first != nullptr ? first->range.begin : in_.token().begin;
  const NodeRef test = binary(0, first);
  if (in_.at("and") || in_.at("or")) {
    const std::string_view symbol = in_.at("and") ? "&&" : "||";
    in_.expected("an operator").help(fmt::format("write '{}'", symbol));
  }
  if (!in_.at("?")) return test;

  const Level level(*this);
  If choice{.condition = test, .then = nullptr, .is_ternary = true};
  if (in_.peek().text == ":") {
    in_.take(Role::kPrefix);
  } else {
    in_.take(Role::kOperator);
    choice.then = expression();
  }
  in_.expect(":", "and the value for a false condition", Role::kOperator);
  choice.otherwise = expression();
  return make(begin, choice);
}

NodeRef Parser::binary(int least_precedence, NodeRef first) {
  const uint32_t begin = first != nullptr ? first->range.begin : in_.token().begin;
  NodeRef left = first != nullptr ? postfix(begin, first) : unary();
  while (in_.at(Kind::kSymbol)) {
    const Operator* op = find_operator(in_.token().text);
    if (op == nullptr || op->precedence < least_precedence) break;
    if (in_predicate_ && op->op == BinaryOp::kDivide) {
      const Token next = in_.peek();
      if (next.text == "{" || next.text == "/" || next.kind == Kind::kEnd) break;
    }
    const Token symbol = in_.take(Role::kOperator);
    if (symbol.text == "*" && in_.at("*") && in_.peek().kind == Kind::kNumber) {
      in_.warn("power-operator"_tag, in_.range(symbol).through(in_.range(in_.token())),
               "this multiplies by what is at an address, and is not a power")
          .help("write $x * $x for a square, or 1 << $n for a power of two");
    }
    const Level level(*this);
    const NodeRef right = binary(op->op == BinaryOp::kCoalesce ? op->precedence : op->precedence + 1);
    left = make(begin, Binary{.op = op->op, .left = left, .right = right});
  }
  return left;
}

NodeRef Parser::unary() {
  const Token first = in_.token();
  if (first.kind != Kind::kSymbol && first.text != "comptime") return postfix(first.begin, primary());

  const Level level(*this);
  if (const std::optional<UnaryOp> op = unary_operator(in_.token().text)) {
    in_.take(Role::kPrefix);
    return make(first.begin, Unary{.op = *op, .operand = unary()});
  }
  if (in_.accept("++", Role::kPrefix) || in_.accept("--", Role::kPrefix))
    return step(first.begin, unary(), first);
  if (in_.accept("comptime")) return make(first.begin, Comptime{unary()});
  if (!at_cast()) return postfix(first.begin, primary());

  in_.take();
  TypeName target = type();
  in_.close(first, Role::kJoint);
  return make(first.begin, Cast{.type = std::move(target), .operand = unary()});
}

NodeRef Parser::step(uint32_t begin, NodeRef target, const Token& op) {
  check_is_assignable(*target);
  return make(begin, Step{.target = target, .is_increment = op.text == "++", .is_prefix = op.begin == begin});
}

NodeRef Parser::postfix(uint32_t begin, NodeRef operand) {
  while (in_.at(Kind::kSymbol)) {
    const Token op = in_.token();
    if (in_.accept(".", Role::kJoint) || in_.accept("->", Role::kJoint)) {
      const Kind kind = in_.at(Kind::kNumber) ? Kind::kNumber : Kind::kWord;
      operand = make(begin, Field{.object = operand, .name = take_name(kind, "the name of a field")});
    } else if (in_.accept("[", Role::kJoint)) {
      const Level level(*this);
      const NodeRef index = expression();
      in_.close(op);
      operand = make(begin, Index{.object = operand, .index = index});
    } else if (in_.accept("++", Role::kSuffix) || in_.accept("--", Role::kSuffix)) {
      operand = step(begin, operand, op);
    } else {
      break;
    }
  }
  return operand;
}

NodeRef Parser::primary() {
  const uint32_t begin = in_.token().begin;
  switch (in_.token().kind) {
    case Kind::kWord:
      return word();
    case Kind::kVariable:
      return make(begin, Variable{std::string(in_.take().text)});
    case Kind::kParameter:
      return parameter();
    case Kind::kMap:
      return map();
    case Kind::kNumber:
      return make(begin, Integer{number()});
    case Kind::kString:
      return make(begin, String{string()});
    default:
      break;
  }
  if (in_.at("(")) return parenthesised();
  if (in_.at("{")) return block(Role::kValue);
  missing_expression();
  return placeholder();
}

void Parser::missing_expression() {
  if (in_.at("#")) {
    in_.fail("hash-comment"_tag, in_.range(in_.token()), "'#' does not start a comment")
        .help("a comment starts with //; #include and #define belong at the top of the script");
    return;
  }
  std::string help;
  if (in_.at("else")) {
    help = "'else' follows the '}' of an 'if', with no ';' between them";
  } else if (in_.at("=") && is_among(in_.previous().text, "== !=")) {
    help = fmt::format("write '{}'", in_.previous().text);
  } else if (in_.at("=") && is_among(in_.previous().text, "{ ; }")) {
    help = "if the shell has removed a $variable here, put the script in single quotes";
  } else if (in_.at("/") && in_.previous().text == "{") {
    help = "a predicate goes before the braces; inside them, write if (...) { ... }";
  } else if (in_.at("[")) {
    help = "there are no array literals: write a tuple, (1, 2), or use a @map[key]";
  } else if (in_.at("*") || in_.at("+")) {
    help = "remove the operator, or put a value before it";
  }
  in_.expected("an expression").help(std::move(help));
}

NodeRef Parser::word() {
  const Token first = in_.token();
  if (first.text == "if") return conditional(Role::kValue);
  if (is_among(first.text, "sizeof offsetof typeinfo")) return type_query();
  if (is_among(first.text, "else for while unroll let break continue return")) {
    missing_expression();
    return placeholder();
  }
  if (first.text == "not" && in_.peek().is_atom()) {
    in_.expected("an expression").help("write '!'");
    return placeholder();
  }
  if (starts_type(first.text)) {
    in_.fail("type-as-value"_tag, in_.range(first), "a type is not a value")
        .help(first.text == "typeof"
                  ? "use typeof in a cast, a 'let' or a macro's argument; typeinfo(x) describes a type"
                  : "cast an address, as in (struct name *)arg0; define types before all probes");
    return placeholder();
  }
  in_.take();
  if (first.text == "true" || first.text == "false") return make(first.begin, Boolean{first.text == "true"});
  if (in_.at("!") && in_.peek().text == "(") in_.take(Role::kJoint);
  if (!in_.at("(")) return make(first.begin, Identifier{std::string(first.text)});
  Call call{.name = {.text = std::string(first.text), .range = in_.range(first)}};
  call.arguments = list(in_.take(Role::kJoint), true);
  return make(first.begin, std::move(call));
}

NodeRef Parser::map() {
  const Token name = in_.take();
  if (name.text.size() > 1 && is_digit(name.text[1])) {
    in_.report("invalid-name"_tag, in_.range(name), "a map's name cannot start with a digit")
        .help(fmt::format("write @_{}", name.text.substr(1)));
  }
  Map map{.name = std::string(name.text)};
  if (in_.at("[")) {
    const Token open = in_.take(Role::kJoint);
    if (in_.at("]")) in_.expected("a key").help("a map without keys has no brackets");
    std::vector<NodeRef> keys = list(open);
    map.key = keys.size() == 1 ? keys[0] : make(open.begin, Tuple{std::move(keys)});
  }
  return make(name.begin, std::move(map));
}

std::vector<NodeRef> Parser::list(const Token& open, bool takes_types) {
  const Level level(*this);
  std::vector<NodeRef> elements;
  while (!in_.at(")") && !in_.at("]")) {
    const bool is_type = takes_types && starts_type(in_.token().text);
    elements.push_back(is_type ? type_or_expression() : expression());
    if (!in_.accept(",")) break;
  }
  in_.close(open);
  return elements;
}

NodeRef Parser::parenthesised() {
  const bool is_test = in_predicate_ || is_among(in_.previous().text, "if while");
  const Token open = in_.take();
  // In a condition, (pid = 1) is a mistyped comparison and not a record.
  if (in_.at(Kind::kWord) && in_.peek().text == "=" && !(is_test && names_a_value(in_.token().text))) {
    return record(open);
  }
  if (in_.accept(")")) return make(open.begin, Tuple{});
  const NodeRef first = expression();
  if (!in_.accept(",")) {
    in_.close(open);
    return first;
  }
  std::vector<NodeRef> elements = list(open);
  elements.insert(elements.begin(), first);
  return make(open.begin, Tuple{std::move(elements)});
}

NodeRef Parser::record(const Token& open) {
  Record record;
  while (!in_.at(")")) {
    if (!in_.at(Kind::kWord) || in_.peek().text != "=") {
      in_.expected("a field's name and '='").help("name every field of a record, as in (a=1, b=2), or none");
    }
    record.names.push_back(take_name(Kind::kWord, "a field's name"));
    in_.take(Role::kJoint);
    record.elements.push_back(expression());
    if (!in_.accept(",")) break;
  }
  in_.close(open);
  return make(open.begin, std::move(record));
}

}  // namespace sonde::ast

#include <fmt/core.h>

#include "ast/operators.h"
#include "ast/parser.h"

namespace sonde::ast {
namespace {

bool is_assignment(std::string_view text) {
  return text.ends_with('=') && is_among(text, "= += -= *= /= %= &= |= ^= <<= >>=");
}

bool has_value(const Node& node) {
  if (const auto* branch = node.as<If>()) return branch->otherwise != nullptr && has_value(*branch->then);
  const auto* block = node.as<Block>();
  return block == nullptr || (block->value != nullptr && has_value(*block->value));
}

// What to write instead, when a statement is a lone word from another language.
std::string help_for_word(std::string_view word, const Token& next) {
  if (is_among(word, "elif elsif elseif")) return "write 'else if'";

  if (word == "do") return "write for ($i : 0..n) { ... }";
  if (next.kind == Token::Kind::kVariable && !word.starts_with("print")) {
    return fmt::format("declare a variable as let {0} = 1; or with a type, as let {0}: int32 = 1;",
                       next.text);
  }
  if (next.kind == Token::Kind::kWord && !word.starts_with("print")) {
    return fmt::format("a variable needs no declaration, and starts with $: write ${} = ...;", next.text);
  }
  return fmt::format("a call has parentheses: {}(...)", word);
}

// Advice for a statement that has more tokens where its semicolon should be.
std::string help_for_continuation(const Node* statement, const Token& next) {
  const auto* map = statement != nullptr ? statement->as<Map>() : nullptr;
  if (map != nullptr && is_among(next.text, "( {"))
    return fmt::format("a key goes in brackets: {}[key]", map->name);
  if (next.kind == Token::Kind::kString) return "join string literals with +";
  if (next.text == ",") return "separate statements with ';'";
  if (next.text == ":") return "assign with '=', and give a type as in let $x: int32 = 1;";
  return {};
}

}  // namespace

NodeRef Parser::block(Role role) {
  const bool was_in_predicate = std::exchange(in_predicate_, false);
  const Token open = in_.take(role);
  const Level level(*this);
  Block block;
  while (!in_.at("}") && !in_.at(Kind::kEnd) && !at_item()) {
    if (in_.accept(";")) continue;
    statement(block);
    if (!in_.failed()) continue;
    in_.resume();
    skip_statement();
  }
  // After another error, the brace may have been lost with what was skipped.
  if (!in_.accept("}") && in_.error_count() == errors_before_item_) {
    in_.report("unclosed-brace"_tag, in_.range(open), "this '{' is never closed")
        .note(in_.gap(), "the block runs on to here")
        .help("add the missing '}'");
  }
  in_predicate_ = was_in_predicate;
  return make(open.begin, std::move(block));
}

NodeRef Parser::body_of(std::string_view keyword, Role role) {
  if (in_.at("{")) return block(role);
  in_.expected("'{'").help(fmt::format("the body of '{}' is always in braces", keyword));
  return placeholder();
}

void Parser::statement(Block& block) {
  in_.start_line();
  if (in_.at("for") || in_.at("while") || in_.at("unroll")) {
    block.statements.push_back(in_.at("for") ? for_loop() : counted_loop());
    return;
  }
  if (in_.at("import") && in_.peek().kind == Kind::kString) return import();
  if (in_.at("case") && in_.peek().is_atom_or_end() && in_.error_count() > errors_before_item_) {
    return skip_statement();  // its `switch` has been reported
  }

  NodeRef node = nullptr;
  bool needs_semicolon = true;
  if (in_.at("if") || in_.at("{")) {
    node = in_.at("if") ? conditional(Role::kBranch) : this->block(Role::kBranch);
    const std::string_view next = in_.token().text;
    needs_semicolon = (find_operator(next) != nullptr || is_among(next, ". -> [ ?")) && has_value(*node);
    if (needs_semicolon) node = expression(node);
  } else {
    node = simple_statement();
  }

  const bool is_expression =
      node->as<Assign>() == nullptr && node->as<Let>() == nullptr && node->as<Jump>() == nullptr;
  if (is_expression && in_.at("}")) {
    block.value = node;
    return;
  }
  block.statements.push_back(node);
  if (needs_semicolon) end_statement(node);
}

NodeRef Parser::simple_statement() {
  const uint32_t begin = in_.token().begin;
  if (in_.at("let")) return let();
  if (in_.at("break") || in_.at("continue") || in_.at("return")) return jump();
  if (in_.at("_") && in_.peek().text == "=") {
    in_.take();
    return assignment(begin, nullptr);
  }
  const NodeRef node = expression();
  if (!is_assignment(in_.token().text)) return node;
  check_is_assignable(*node);
  return assignment(begin, node);
}

NodeRef Parser::assignment(uint32_t begin, NodeRef target) {
  const std::string_view text = in_.take().text;
  Assign assign{.target = target, .value = expression()};
  if (text.size() > 1) assign.op = find_operator(text.substr(0, text.size() - 1))->op;
  return make(begin, assign);
}

void Parser::check_is_assignable(const Node& target) {
  if (target.as<Variable>() != nullptr || target.as<Map>() != nullptr) return;
  std::string help = "assign to a $variable or a @map";
  const auto* index = target.as<Index>();
  if (const auto* name = (index != nullptr ? index->object : &target)->as<Identifier>()) {
    help = index != nullptr ? fmt::format("a map starts with @: write @{}[...]", name->name)
                            : fmt::format("write ${0} for a variable, or @{0} for a map", name->name);
  } else if (index != nullptr || target.as<Field>() != nullptr) {
    help = "tuples, records, arrays and structs never change: assign a whole new value, or use a @map[key]";
  } else if (target.as<Parameter>() != nullptr) {
    help = "that is a parameter from the command line: copy it to a variable such as $x";
  }
  in_.report("not-assignable"_tag, target.range, "only a variable or a map can be changed")
      .help(std::move(help));
}

NodeRef Parser::let() {
  const uint32_t begin = in_.take().begin;
  if (in_.at(Kind::kWord)) {
    const std::string name(in_.token().text);
    in_.expected("a variable").help(fmt::format("a variable starts with $: write ${}", name));
  } else if (in_.at(Kind::kMap)) {
    in_.expected("a variable").help("assign to a map without 'let', or declare it outside all probes");
  }
  Let let{.name = take_name(Kind::kVariable, "a variable")};
  if (in_.accept(":")) let.type = type();
  if (in_.accept("=")) let.value = expression();
  return make(begin, std::move(let));
}

NodeRef Parser::jump() {
  const Token keyword = in_.take();
  Jump jump{.kind = keyword.text == "break" ? Jump::Kind::kBreak : Jump::Kind::kContinue};
  if (keyword.text == "return") {
    jump.kind = Jump::Kind::kReturn;
    if (!in_.at(";") && !in_.at("}")) jump.value = expression();
  }
  return make(keyword.begin, jump);
}

NodeRef Parser::for_loop() {
  const uint32_t begin = in_.take().begin;
  const Token open = in_.token();
  const bool has_parentheses = in_.accept("(");
  if (!in_.at(Kind::kVariable) || in_.peek().text != ":") {
    // The head of a C loop is skipped whole, or its semicolons would be taken for the ends of statements.
    while (!in_.at("{") && !in_.at("}") && !in_.at(Kind::kEnd)) in_.take();
    in_.fail("loop-syntax"_tag, in_.span_from(begin), "a 'for' loop goes over a range or a map")
        .help("write for ($i : 0..10) { ... } or for ($kv : @map) { ... }");
    return placeholder();
  }
  For loop{.variable = take_name(Kind::kVariable, "a variable")};
  in_.take();
  loop.over = expression();
  if (in_.accept("..", Role::kJoint)) loop.stop = expression();
  if (has_parentheses) in_.close(open);
  loop.body = body_of("for");
  return make(begin, std::move(loop));
}

NodeRef Parser::counted_loop() {
  const Token keyword = in_.take();
  const NodeRef head = condition();
  const NodeRef body = body_of(keyword.text);
  if (keyword.text == "while") return make(keyword.begin, While{.condition = head, .body = body});
  return make(keyword.begin, Unroll{.count = head, .body = body});
}

NodeRef Parser::conditional(Role role) {
  const uint32_t begin = in_.take().begin;
  const Level level(*this);
  If branch{.condition = condition(), .then = body_of("if", role)};
  if (in_.accept("else")) branch.otherwise = in_.at("if") ? conditional(role) : body_of("else", role);
  return make(begin, branch);
}

NodeRef Parser::condition() {
  const NodeRef test = expression();
  if (in_.at("=")) in_.close({});
  return test;
}

void Parser::end_statement(const Node* statement) {
  if (in_.accept(";") || in_.at("}") || in_.at(Kind::kEnd) || (in_.at_line_start() && at_item())) return;
  const Token next = in_.token();
  const auto* word = statement != nullptr ? statement->as<Identifier>() : nullptr;
  const bool starts_statement = next.is_atom_or_end() && !is_among(next.text, "and or else");
  if (word != nullptr && !in_.at_line_start() && (next.is_atom_or_end() || next.text == "{")) {
    in_.fail("unknown-statement"_tag, statement->range,
             fmt::format("no statement starts with '{}'", word->name))
        .help(help_for_word(word->name, next));
  } else if (const auto* call = statement != nullptr ? statement->as<Call>() : nullptr;
             call != nullptr && next.text == "{") {
    const bool is_elif = is_among(call->name.text, "elif elsif elseif");
    in_.fail("unknown-statement"_tag, call->name.range,
             fmt::format("no statement starts with '{}'", call->name.text))
        .help(is_elif ? "write 'else if'" : "a block can follow 'if', 'else', 'for', 'while' or 'unroll'");
  } else if (starts_statement && (in_.at_line_start() || next.kind != Kind::kString)) {
    in_.report("missing-semicolon"_tag, in_.gap(), "expected ';' after this statement").help("add ';'");
  } else if (next.text == ")" || next.text == "]") {
    in_.fail("unmatched-brace"_tag, in_.range(next), fmt::format("this '{}' closes nothing", next.text))
        .help("remove it");
  } else if (next.text == "#") {
    missing_expression();
  } else {
    in_.expected("';'").help(help_for_continuation(statement, next));
  }
}

// Moves past the rest of a statement that has an error. Its blocks may hold other mistakes.
void Parser::skip_statement() {
  while (!in_.at("}") && !in_.at(Kind::kEnd) && !(in_.at_line_start() && at_item())) {
    if (in_.at("{")) {
      block(Role::kBranch);
      if (!is_among(in_.token().text, "else ) ] , =")) return;
    } else if (in_.at("#")) {
      in_.take_raw(in_.rest().find('\n'), Role::kPlain);
      return;
    } else if (const Token token = in_.take(); token.text == ";" || token.kind == Kind::kOpenString) {
      return;
    }
  }
}

}  // namespace sonde::ast

// Types, and telling a cast from an expression in parentheses without knowing which names are types.

#include <fmt/core.h>

#include <algorithm>

#include "ast/parse.h"
#include "ast/parser.h"

namespace sonde::ast {
namespace {

using Kind = Token::Kind;

bool is_qualifier(std::string_view word) {
  return is_among(word, "const volatile restrict __user __rcu __force");
}
bool is_tag_keyword(std::string_view word) { return is_among(word, "struct union enum"); }
bool is_c_integer_word(std::string_view word) {
  return is_among(word, "unsigned signed char short int long");
}

bool is_familiar_type(std::string_view word) {
  if (word.starts_with("__")) word.remove_prefix(2);
  return word.ends_with("_t") || is_c_integer_word(word) ||
         is_among(word,
                  "bool void string buffer inet int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
                  "s8 s16 s32 s64 u8 u16 u32 u64 be16 be32 be64 le16 le32 le64");
}

bool can_only_be_operand(const Token& token) {
  return token.kind == Kind::kSymbol ? is_among(token.text, "( ! ~") : token.kind != Kind::kEnd;
}

bool is_builtin_value(std::string_view word) {
  if (word.starts_with("sarg")) word.remove_prefix(1);
  if (word.starts_with("arg") && word.size() > 3 && std::ranges::all_of(word.substr(3), is_digit))
    return true;
  return is_among(
      word,
      "args cgroup comm cpid cpu ctx curtask duration elapsed false func gid jiffies kstack ncpus "
      "nsecs numaid pid ppid probe rand retval tid true uid username ustack");
}

}  // namespace

bool Parser::names_a_value(std::string_view word) const {
  return is_builtin_value(word) ||
         std::ranges::find(macro_parameters_, word, &Name::text) != macro_parameters_.end();
}

// Two colons and a word, as in shop::Cart.
bool Parser::is_at_scope_sign(const Token& token) const {
  if (token.text != ":") return false;
  const Token second = in_.after(token);
  return second.text == ":" && second.begin == token.end() && in_.after(second).kind == Kind::kWord;
}

std::optional<Parser::TypeShape> Parser::type_ahead(Token first) const {
  if (first.kind != Kind::kWord) return std::nullopt;
  TypeShape shape{.next = in_.after(first)};
  const bool has_more_words =
      shape.next.kind == Kind::kWord &&
      (is_qualifier(first.text) || is_qualifier(shape.next.text) || is_c_integer_word(first.text));
  if (has_more_words || is_tag_keyword(first.text) || first.text == "typeof") {
    return TypeShape{.is_certain = true, .is_one_word = false};
  }
  for (; is_at_scope_sign(shape.next); shape.is_one_word = false) {
    shape.next = in_.after(in_.after(in_.after(shape.next)));
    shape.is_certain = true;
  }
  for (;; shape.is_one_word = false) {
    if (shape.next.text == "*") {
      shape.next = in_.after(shape.next);
      shape.is_certain = true;
      while (is_qualifier(shape.next.text)) shape.next = in_.after(shape.next);
    } else if (shape.next.text == "[") {
      Token close = in_.after(shape.next);
      shape.is_certain |= close.text == "]";
      if (close.kind == Kind::kNumber) close = in_.after(close);
      if (close.text != "]") return std::nullopt;
      shape.next = in_.after(close);
    } else {
      break;
    }
  }
  if (shape.next.text != ")" && shape.next.text != ",") return std::nullopt;
  if (shape.is_certain || !names_a_value(first.text)) return shape;

  // A macro's parameter may stand for a type, and must if an operand follows its parentheses.
  const Token operand = in_.after(shape.next);
  shape.is_certain = shape.next.text == ")" && !is_builtin_value(first.text) && can_only_be_operand(operand);
  return shape.is_certain ? std::optional(shape) : std::nullopt;
}

bool Parser::at_cast() const {
  if (!in_.at("(")) return false;
  const Token name = in_.peek();
  const std::optional<TypeShape> shape = type_ahead(name);
  if (!shape || shape->next.text == ",") return false;
  if (shape->is_certain) return true;

  const Token next = in_.after(shape->next);
  if (next.kind != Kind::kSymbol) return next.kind != Kind::kEnd;
  if (next.text == "{")
    return is_familiar_type(name.text) && !is_among(in_.previous().text, "if while unroll");
  if (!is_among(next.text, "- * &")) return is_among(next.text, "( ! ~ ++ --");
  if (is_familiar_type(name.text)) return true;
  // (name) * 2 and (name)*2 are products, and (name)*$p is a cast.
  const Token operand = in_.after(next);
  const bool is_spaced = shape->next.end() < next.begin && next.end() < operand.begin;
  return !is_spaced && (next.text == "-" || operand.kind != Kind::kNumber);
}

void Parser::type_words(TypeName& type) {
  const auto skip_qualifiers = [this] {
    while (is_qualifier(in_.token().text)) in_.take();
  };
  skip_qualifiers();
  if (is_tag_keyword(in_.token().text)) type.keyword = in_.take().text;
  // Debug information has names that no word can spell, such as those of templates.
  if (!type.keyword.empty() && in_.at(Kind::kString)) {
    const std::string_view quoted = in_.take().text;
    type.name = quoted.substr(1, quoted.size() - 2);
    return skip_qualifiers();
  }
  type.name =
      take_name(Kind::kWord, type.keyword.empty() ? "a type" : fmt::format("the {}'s name", type.keyword))
          .text;
  while (is_at_scope_sign(in_.token()) ||
         (!type.keyword.empty() && in_.at(".") && in_.peek().kind == Kind::kWord)) {
    while (!in_.at(Kind::kWord)) type.name += in_.take(Role::kJoint).text;
    type.name += in_.take().text;
  }
  const bool is_c_integer = type.keyword.empty() && is_c_integer_word(type.name);
  for (skip_qualifiers(); is_c_integer && is_c_integer_word(in_.token().text); skip_qualifiers()) {
    type.name.append(" ").append(in_.take().text);
  }
}

TypeName Parser::type() {
  const uint32_t begin = in_.token().begin;
  TypeName type;
  if (in_.accept("typeof")) {
    const Token open = in_.token();
    in_.expect("(", "after 'typeof'", Role::kJoint);
    type.of = type_or_expression();
    in_.close(open);
  } else {
    type_words(type);
  }
  while (in_.at("*") || in_.at("[")) {
    if (type.suffixes.size() == kMaxNesting) too_deep();
    const bool follows_suffix = !type.suffixes.empty();
    TypeName::Suffix& suffix = type.suffixes.emplace_back(TypeName::Suffix{.is_pointer = in_.at("*")});
    if (suffix.is_pointer) {
      in_.take(follows_suffix ? Role::kSuffix : Role::kPlain);
      while (is_qualifier(in_.token().text)) in_.take();
      continue;
    }
    const Token open = in_.take(Role::kJoint);
    if (in_.at(Kind::kNumber)) suffix.count = number();
    in_.close(open);
  }
  if (in_.at("*=")) {  // let $p: int8*= ...
    in_.take_raw(1, Role::kPlain);
    type.suffixes.push_back({.is_pointer = true});
  }
  type.range = in_.span_from(begin);
  return type;
}

NodeRef Parser::type_or_expression() {
  const Level level(*this);
  const uint32_t begin = in_.token().begin;
  const std::optional<TypeShape> shape = type_ahead(in_.token());
  if (!shape || shape->is_one_word) return expression();
  return make(begin, TypeOperand{type()});
}

NodeRef Parser::type_query() {
  const Token keyword = in_.take();
  const Token open = in_.token();
  in_.expect("(", fmt::format("after '{}'", keyword.text), Role::kJoint);
  const NodeRef operand = type_or_expression();
  std::vector<Name> path;
  if (keyword.text == "offsetof") {
    in_.expect(",", "and the name of a field");
    do {
      path.push_back(take_name(Kind::kWord, "the name of a field"));
    } while (in_.accept(".", Role::kJoint));
  }
  in_.close(open);
  if (keyword.text == "sizeof") return make(keyword.begin, SizeOf{operand});
  if (keyword.text == "typeinfo") return make(keyword.begin, TypeInfo{operand});
  return make(keyword.begin, OffsetOf{.operand = operand, .path = std::move(path)});
}

}  // namespace sonde::ast

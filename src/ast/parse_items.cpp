// The top level of a script: C definitions, config, imports, map declarations, macros and probes.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ast/parser.h"
#include "ast/raw_text.h"
#include "base/suggest.h"

namespace sonde::ast {
namespace {

constexpr std::string_view kDirectives =
    "include include_next define undef if ifdef ifndef elif elifdef elifndef else endif pragma error warning "
    "line";

// The length of a leading "name=", or 0.
size_t label_length(std::string_view text) {
  const auto word = static_cast<size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
  return word > 0 && word + 1 < text.size() && text[word] == '=' ? word + 1 : 0;
}

}  // namespace

void Parser::script() {
  if (in_.rest().starts_with("#!")) in_.take_raw(in_.rest().find('\n'), Role::kItem);
  while (!in_.at(Kind::kEnd)) {
    if (in_.accept(";")) continue;
    const uint32_t begin = in_.token().begin;
    errors_before_item_ = in_.error_count();
    in_.start_line();
    item();
    if (!in_.failed()) continue;
    in_.resume();
    if (in_.token().begin == begin && !in_.at("{")) in_.take();
    skip_to_item();
  }
}

void Parser::item() {
  const Token first = in_.token();
  const Token second = in_.peek();
  if (first.text == "#") return directive();
  if (is_among(first.text, "struct union enum typedef")) return c_definition();
  if (first.text == "config") return config();
  if (first.text == "import") {
    check_is_preamble("an import");
    return import();
  }
  if (first.text == "}") {
    in_.fail("unmatched-brace"_tag, in_.range(first), "this '}' closes nothing").help("remove it");
    return;
  }

  is_past_preamble_ = true;
  if (first.text == "macro") return macro();
  if (first.text == "let" && second.kind == Kind::kMap) return map_declaration();
  if (is_among(first.text, "fn function def") && second.kind == Kind::kWord) {
    in_.fail("function-definition"_tag, in_.range(first), "a script cannot define functions")
        .help(fmt::format("write a macro: macro {}(a, b) {{ a + b }}", second.text));
  } else if (first.kind == Kind::kVariable || first.kind == Kind::kMap || second.text == "(" ||
             is_among(first.text, "{ let if for while")) {
    in_.fail("statement-outside-probe"_tag, in_.range(first), "code must be inside a probe")
        .help("to run it once at the start, write begin { ... }");
  } else if (first.kind == Kind::kMisquoted && first.text.contains('{')) {
    in_.fail("wrong-quotes"_tag, in_.range(first), "the script is in quotes")
        .help("remove them: they are only for the shell");
  } else {
    probe();
  }
}

void Parser::check_is_preamble(std::string_view what) {
  if (!is_past_preamble_) return;
  in_.report("misplaced-preamble"_tag, in_.range(in_.token()),
             fmt::format("{} must come before all probes, macros and map declarations", what))
      .help("move it to the top of the script");
}

void Parser::directive() {
  const std::string_view line = in_.rest().substr(0, directive_length(in_.rest()));
  const Token name = lex(line, 1);
  const bool is_known = is_among(name.text, kDirectives);
  if (is_known) check_is_preamble("a line for the C preprocessor");
  const SourceRange range = in_.range(in_.take_raw(line.size(), Role::kItem));
  program_.c_definitions.push_back(range);
  if (is_known) return;
  const std::string meant = did_you_mean(name.text, std::array<std::string, 2>{"include", "define"});
  in_.report("hash-comment"_tag, range, "this is not a line for the C preprocessor")
      .help(meant.empty() ? "a comment starts with //" : meant);
}

void Parser::c_definition() {
  check_is_preamble("a C definition");
  if (const std::optional<size_t> length = c_definition_length(in_.rest())) {
    program_.c_definitions.push_back(in_.range(in_.take_raw(*length, Role::kItem)));
    return;
  }
  in_.stop("unterminated-definition"_tag, in_.range(in_.token()), "this C definition never ends")
      .help(in_.at("typedef") ? "end it with ';'" : "close it with '};'");
}

void Parser::config() {
  if (options_.is_imported || has_config_) {
    in_.report("extra-config"_tag, in_.range(in_.token()),
               has_config_ ? "a script has only one config block"
                           : "an imported script cannot have a config block")
        .help(has_config_ ? "move these settings into the first one" : "move it to the main script");
  } else {
    check_is_preamble("the config block");
  }
  has_config_ = true;
  in_.take(Role::kItem);
  in_.expect("=", "after 'config'");
  in_.expect("{", "to open the config block", Role::kBranch);
  while (!in_.at("}") && !in_.at(Kind::kEnd)) {
    if (!in_.accept(";")) setting();
  }
  in_.expect("}", "to close the config block");
}

void Parser::setting() {
  in_.start_line();
  Setting setting{.name = take_name(Kind::kWord, "the name of a config variable")};
  in_.expect("=", "after the variable's name");
  const Token value = in_.token();
  if (value.kind == Kind::kString) {
    setting.value.text = string();
  } else if (value.kind == Kind::kNumber) {
    setting.value.text = std::to_string(number());
  } else {
    setting.value = take_name(Kind::kWord, "a number, a word or a string");
  }
  setting.value.range = in_.range(value);
  program_.settings.push_back(std::move(setting));
  if (in_.at(",")) {
    in_.report("missing-semicolon"_tag, in_.range(in_.take()), "settings are separated by ';'")
        .help("write ';' here");
  } else {
    end_statement(nullptr);
  }
}

void Parser::import() {
  in_.take(depth_ == 0 ? Role::kItem : Role::kPlain);
  if (!in_.at(Kind::kString)) {
    in_.expected("a path in double quotes").help(R"(write import "file.bt";)");
    return;
  }
  const SourceRange range = in_.range(in_.token());
  const Name path{.text = string(), .range = range};
  if (!in_.accept(";"))
    in_.report("missing-semicolon"_tag, in_.gap(), "expected ';' after the import").help("add ';'");
  program_.imports.push_back(path);
  if (options_.import && !in_.failed()) options_.import(path);
}

void Parser::map_declaration() {
  in_.take(Role::kItem);
  MapDeclaration declaration{.name = take_name(Kind::kMap, "a map")};
  if (!in_.accept("=") || !in_.at(Kind::kWord) || in_.peek().text != "(") {
    in_.expected("a kind of map and its size")
        .help(
            fmt::format("write let {} = hash(100); and assign values inside a probe", declaration.name.text));
    return;
  }
  declaration.kind = take_name(Kind::kWord, "a kind of map");
  const Token open = in_.take(Role::kJoint);
  declaration.capacity = expression();
  in_.close(open);
  program_.map_declarations.push_back(std::move(declaration));
}

void Parser::macro() {
  const uint32_t begin = in_.take(Role::kItem).begin;
  Macro macro{.name = take_name(Kind::kWord, "the macro's name")};
  if (in_.at("(")) {
    const Token open = in_.take(Role::kJoint);
    while (!in_.at(")")) {
      const Kind kind = in_.at(Kind::kVariable) || in_.at(Kind::kMap) ? in_.token().kind : Kind::kWord;
      macro.parameters.push_back(take_name(kind, "a parameter such as x, $x or @x"));
      if (!in_.accept(",")) break;
    }
    in_.close(open);
  }
  macro_parameters_ = macro.parameters;
  macro.body = body_of("macro", Role::kBody);
  macro_parameters_.clear();
  macro.range = in_.span_from(begin);
  program_.macros.push_back(std::move(macro));
}

void Parser::probe() {
  const uint32_t begin = in_.token().begin;
  Probe probe{.attach_points = {attach_point()}};
  while (in_.accept(",") && !in_.at("{") && !in_.at("/")) probe.attach_points.push_back(attach_point());
  if (in_.at("/")) probe.predicate = predicate();
  if (!in_.at("{")) return missing_body(probe);
  probe.body = block(Role::kBody);
  probe.range = in_.span_from(begin);
  program_.probes.push_back(std::move(probe));
}

AttachPoint Parser::attach_point() {
  const bool can_start =
      in_.at(Kind::kWord) || in_.at(Kind::kParameter) || in_.at(Kind::kString) || in_.at("*");
  const size_t length = can_start ? attach_point_length(in_.rest()) : 0;
  if (length == 0) {
    in_.expected("a probe").help(
        "a probe is written like begin { ... } or tracepoint:sched:sched_switch { ... }");
    return {};
  }
  for (Token part = in_.token(); part.begin < in_.token().begin + length; part = in_.after(part)) {
    if (part.kind == Kind::kEnd) break;
    if (part.kind != Kind::kOpenString) continue;
    in_.take_raw(part.begin - in_.token().begin, Role::kItem);
    in_.report_bad_token();
    return {};
  }
  in_.start_line();
  Token token = in_.take_raw(length, Role::kItem);
  const size_t label = label_length(token.text);
  token.begin += label;
  token.text.remove_prefix(label);
  return {.text = std::string(token.text), .range = in_.range(token)};
}

NodeRef Parser::predicate() {
  const Token open = in_.take(Role::kPredicate);
  in_predicate_ = true;
  const NodeRef test = condition();
  in_predicate_ = false;
  if (!in_.accept("/", Role::kSuffix)) {
    in_.expected("'/' to close the predicate")
        .note(in_.range(open), "it opens here")
        .help("write /condition/ { ... }");
  }
  return test;
}

void Parser::missing_body(const Probe& probe) {
  std::string help = "give the probe an action, such as { @ = count(); }";
  if (probe.predicate != nullptr) {
    if (!in_.at(Kind::kEnd)) help = "a probe has one predicate, and then its action in braces";
  } else if (in_.at(":") || (probe.attach_points.back().text.ends_with(':') && !in_.at(Kind::kEnd))) {
    help = "a probe's name has no spaces";
  } else if (at_item()) {
    help = "separate probes that share an action with commas";
  } else if (probe.attach_points.back().text.contains('(')) {
    help = "a probe has no list of parameters: read arg0, arg1, ... or args.NAME";
  } else if (!in_.at(Kind::kEnd) && (in_.at("if") || in_.at("(") || is_among(in_.peek().text, "== != < >"))) {
    help = "write a filter between slashes: /pid == 1/";
  }
  in_.expected("'{'").help(std::move(help));
}

// Whether a top-level item starts here, in a way that no statement could.
bool Parser::at_item() const {
  if (!in_.at(Kind::kWord)) return false;
  const Token next = in_.peek();
  if (next.text == ":") return next.begin == in_.token().end() && in_.after(next).begin == next.end();
  if (in_.at("macro")) return next.kind == Kind::kWord;
  return next.text == "{" && is_among(in_.token().text, "begin end BEGIN END");
}

void Parser::skip_to_item() {
  while (!in_.at(Kind::kEnd)) {
    if (at_item() && (in_.at_line_start() || in_.previous().text == "}")) return;
    if (in_.at("{")) {
      block(Role::kBody);
    } else {
      in_.take();
    }
  }
}

}  // namespace sonde::ast

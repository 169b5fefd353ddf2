#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ast/ast.h"
#include "ast/cursor.h"

namespace sonde::ast {

// Recursive descent over one file. It looks ahead but never backtracks, so its time is linear. Rules
// return a placeholder after an error: a tree with errors is never handed on.
class Parser {
 public:
  struct Options {
    bool is_imported = false;
    std::function<void(const Name& path)> import;  // imports are skipped without it
    Transcript* transcript = nullptr;
  };

  Parser(const Sources& sources, uint32_t file, Program& program, Diagnostics& diagnostics, Options options)
      : in_(sources, file, diagnostics, options.transcript),
        program_(program),
        options_(std::move(options)) {}

  void script();
  NodeRef lone_expression();

 private:
  using Kind = Token::Kind;

  // Counts one level of recursion for as long as it lives.
  class Level {
   public:
    explicit Level(Parser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --parser_.depth_; }

   private:
    Parser& parser_;
  };

  // parser.cpp
  NodeRef make(uint32_t begin, decltype(Node::data) data);
  NodeRef placeholder();
  void too_deep();
  Name take_name(Kind kind, std::string_view what);

  // parse_items.cpp
  void item();
  void check_is_preamble(std::string_view what);
  void directive();
  void c_definition();
  void config();
  void setting();
  void import();
  void map_declaration();
  void macro();
  void probe();
  AttachPoint attach_point();
  NodeRef predicate();
  void missing_body(const Probe& probe);
  [[nodiscard]] bool at_item() const;
  void skip_to_item();

  // parse_statements.cpp
  NodeRef block(Role role);
  NodeRef body_of(std::string_view keyword, Role role = Role::kBranch);
  void statement(Block& block);
  NodeRef simple_statement();
  NodeRef assignment(uint32_t begin, NodeRef target);
  void check_is_assignable(const Node& target);
  NodeRef let();
  NodeRef jump();
  NodeRef for_loop();
  NodeRef counted_loop();
  NodeRef conditional(Role role);
  NodeRef condition();
  void end_statement(const Node* statement);
  void skip_statement();

  // parse_expressions.cpp. `first` is an operand that the caller has parsed already.
  NodeRef expression(NodeRef first = nullptr);
  NodeRef binary(int least_precedence, NodeRef first = nullptr);
  NodeRef unary();
  NodeRef step(uint32_t begin, NodeRef target, const Token& op);
  NodeRef postfix(uint32_t begin, NodeRef operand);
  NodeRef primary();
  NodeRef word();
  NodeRef map();
  NodeRef parenthesised();
  NodeRef record(const Token& open);
  std::vector<NodeRef> list(const Token& open, bool takes_types = false);
  void missing_expression();

  // parse_literals.cpp
  uint64_t number();
  std::string string();
  NodeRef parameter();

  // parse_types.cpp
  struct TypeShape {
    Token next;               // after the type
    bool is_certain = false;  // the tokens cannot be an expression
    bool is_one_word = true;
  };
  [[nodiscard]] bool is_at_scope_sign(const Token& token) const;
  [[nodiscard]] std::optional<TypeShape> type_ahead(Token first) const;
  [[nodiscard]] bool at_cast() const;
  [[nodiscard]] bool names_a_value(std::string_view word) const;
  TypeName type();
  void type_words(TypeName& type);
  NodeRef type_or_expression();
  NodeRef type_query();

  Cursor in_;
  Program& program_;
  Options options_;
  std::vector<Name> macro_parameters_;
  uint32_t depth_ = 0;
  size_t errors_before_item_ = 0;
  bool in_predicate_ = false;
  bool has_config_ = false;
  bool is_past_preamble_ = false;
};

}  // namespace sonde::ast

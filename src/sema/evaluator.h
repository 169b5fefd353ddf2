#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "ast/ast.h"
#include "base/bytes.h"
#include "builtins/builtin.h"
#include "lower/core/emitter.h"
#include "lower/values/fields.h"
#include "sema/script.h"

namespace sonde::sema {

using lower::Address;
using lower::Emitter;
using lower::Form;
using lower::Kind;
using lower::Space;
using lower::Type;
using lower::Value;
using lower::Word;

// Checks and lowers the code of one program in one walk, expanding macros as it meets them. A mistake
// is reported and gives the unknown value, which everything else passes on in silence.
class Evaluator {
 public:
  Evaluator(Script& script, Emitter& emitter, uint32_t instance);

  void leave_unless(const ast::Node& condition);
  void run(const ast::Node& body);

 private:
  enum class Use : uint8_t { kValue, kDiscarded };

  struct Variable {
    lower::Inferred* inferred = nullptr;
    Address address;
    SourceRange declared;
    bool is_assigned = false;
    std::shared_ptr<const lower::Provenance> provenance;
    std::optional<lower::EntryLink> entry;
    lower::Hint hint;  // of the value that it was last given, in the order of the text
  };
  struct Environment;
  // A node and the environment that its names belong to.
  struct Closure {
    ast::NodeRef node = nullptr;
    Environment* environment = nullptr;
  };
  // The names of a probe's body, or of one expansion of a macro.
  struct Environment {
    struct Block {
      size_t slots = 0;  // the builder's scope
      std::vector<std::string> names;
    };
    uint32_t instance = 0;
    const ast::Macro* macro = nullptr;
    std::map<std::string, Variable*> variables;
    std::vector<Block> blocks;
    std::map<std::string, Closure> expressions;
    std::map<std::string, lower::MapInfo*> maps;
    std::map<std::string, SourceRange> ended;  // variables whose blocks have closed
  };
  class BlockScope {
   public:
    explicit BlockScope(Evaluator& evaluator);
    ~BlockScope();
    BlockScope(const BlockScope&) = delete;
    BlockScope& operator=(const BlockScope&) = delete;

   private:
    Environment& environment_;
  };

  // The left side of ??, which may name a field that does not exist.
  struct Fallible {
    bool is_missing = false;
    lower::OptionalField field;
  };
  // What the code around an expression asks of it.
  struct Mode {
    Fallible* fallible = nullptr;
    bool wants_constant = false;
    bool is_field_guarded = false;  // it runs only after a test of whether some field exists
    bool is_dead = false;           // in a branch that is known not to run
  };
  // Changes one member of the mode until the end of a scope.
  class ModeScope {
   public:
    template <typename T>
    ModeScope(Evaluator& evaluator, T Mode::* member, std::type_identity_t<T> value)
        : evaluator_(evaluator), before_(evaluator.mode_) {
      Mode mode = before_;
      mode.*member = value;
      evaluator.set_mode(mode);
    }
    ~ModeScope() { evaluator_.set_mode(before_); }
    ModeScope(const ModeScope&) = delete;
    ModeScope& operator=(const ModeScope&) = delete;

   private:
    Evaluator& evaluator_;
    Mode before_;
  };

  [[nodiscard]] Emitter& e() const { return *emitter_; }
  [[nodiscard]] Script::Occurrence here(const void* node) const { return {environment_->instance, node}; }

  // evaluator.cpp
  void set_mode(Mode mode);
  Value visit(const ast::Node& node, Use use = Use::kValue);
  Value value_of(const ast::Node& node);
  Value type_only(const ast::Node& node);
  Value constant(const ast::Node& node);
  Word condition(const ast::Node& node);
  // Evaluates in order, so that no later operand changes an earlier one.
  std::vector<Value> operands(const std::vector<ast::NodeRef>& nodes, bool keeps_aggregations = false);
  bool may_assign(const ast::Node& node);
  void unreachable(const mir::Builder::Code& code);
  void give_up(Tag tag, std::string message, std::string help);
  Value evaluate(const ast::Integer& integer, Use use);
  Value evaluate(const ast::Boolean& boolean, Use use);
  Value evaluate(const ast::String& string, Use use);
  Value evaluate(const ast::Parameter& parameter, Use use);
  Value evaluate(const ast::Tuple& tuple, Use use);
  Value evaluate(const ast::Record& record, Use use);
  Value evaluate(const ast::Comptime& comptime, Use use);

  // variables.cpp
  Variable* find_variable(const std::string& name);
  Variable* use_variable(const std::string& name);
  bool hoists(const std::string& name);
  Variable& declare(const ast::Name& name, const void* declaration);
  void allocate(Variable& variable, const std::string& name);
  Value read(Variable& variable);
  void write(Variable& variable, const std::string& name, const Value& value);
  lower::MapInfo* use_map(const ast::Map& map);
  std::optional<Value> key_of(const ast::Map& map);
  Value update(const ast::Node& target, ast::BinaryOp op, const ast::Node* operand, bool wants_old, Use use);
  Value update_map(const ast::Map& target, ast::BinaryOp op, const ast::Node* operand, bool wants_old,
                   Use use);
  Value evaluate(const ast::Variable& variable, Use use);
  Value evaluate(const ast::Map& map, Use use);
  Value evaluate(const ast::Assign& assign, Use use);
  Value evaluate(const ast::Let& let, Use use);
  Value evaluate(const ast::Step& step, Use use);

  // operators.cpp
  Value apply(ast::BinaryOp op, const Value& left, const Value& right);
  Value logical(const ast::Binary& binary);
  Value coalesce(const ast::Binary& binary);
  Value address_of(const ast::Node& operand);
  Value dereference(const Value& pointer);
  Value evaluate(const ast::Binary& binary, Use use);
  Value apply(ast::UnaryOp op, const ast::Node& operand);
  Value evaluate(const ast::Unary& unary, Use use);

  // access.cpp
  [[nodiscard]] lower::OptionalField* optional_field() const;
  Value argument_field(const ast::Name& name);
  Value product_field(const Value& product, const ast::Name& name);
  Value missing_field(Type type, const ast::Name& name);
  Value evaluate(const ast::Field& field, Use use);
  Value evaluate(const ast::Index& index, Use use);

  // type_names.cpp
  Type named_type(const std::string& name);
  Type tagged_type(const std::string& name);
  Type passed_type(const ast::TypeName& name);
  [[nodiscard]] bool is_type(const ast::Node& node);
  Type resolve_type(const ast::TypeName& name);
  Type operand_type(const ast::Node& operand);
  std::string member_path(const ast::Node& node);
  Value cast_to(Type type, const Value& operand);
  std::optional<Value> cast_in_disguise(const ast::Binary& binary);
  Value evaluate(const ast::Cast& cast, Use use);
  Value evaluate(const ast::TypeOperand& operand, Use use);
  Value evaluate(const ast::SizeOf& size, Use use);
  Value evaluate(const ast::OffsetOf& offset, Use use);
  Value evaluate(const ast::TypeInfo& info, Use use);

  // control.cpp
  Value conditional(const void* node, Word test, const std::function<Value()>& yes,
                    const std::function<Value()>& no);
  Value compile_time_if(const ast::If& branch, Use use);
  void run_loop(const mir::Builder::Code& code);
  void run_loop_body(const ast::For& loop, const Value& element);
  void range_loop(const ast::For& loop);
  void map_loop(const ast::For& loop);
  Value evaluate(const ast::Block& block, Use use);
  Value evaluate(const ast::If& branch, Use use);
  Value evaluate(const ast::For& loop, Use use);
  Value evaluate(const ast::While& loop, Use use);
  Value evaluate(const ast::Unroll& unroll, Use use);
  Value evaluate(const ast::Jump& jump, Use use);

  // names.cpp
  Closure resolve(const ast::Node& node);
  const ast::Node& spelled_out(const ast::Node& node);
  const ast::Macro* find_macro(const std::string& name, const std::vector<ast::NodeRef>& arguments);
  Value expand(const ast::Macro& macro, const void* call, const std::vector<ast::NodeRef>& arguments,
               Use use);
  std::optional<Value> expand_define(const std::string& name);
  std::optional<Value> library_constant(const std::string& name);
  Value unknown_name(const std::string& name);
  Value unknown_function(const ast::Call& call);
  Value evaluate(const ast::Identifier& identifier, Use use);
  Value evaluate(const ast::Call& call, Use use);

  // calls.cpp
  Value call_builtin(const builtins::Builtin& builtin, const std::string& name,
                     const std::vector<ast::NodeRef>& arguments, Use use);
  Value lower_call(const builtins::Builtin& builtin, const std::string& name,
                   const std::vector<ast::NodeRef>& arguments, Use use);
  Value lower_stack(const builtins::Builtin& builtin, builtins::Call& call);
  void take_shared_stacks();
  Value argument(const builtins::Builtin& builtin, builtins::Accepts accepts, const ast::Node& node);
  std::optional<Value> map_argument(const ast::Node& node, bool may_be_value);
  Value call_c_function(const types::Function& function, const ast::Call& call);

  Script& script_;
  Emitter* emitter_;
  Environment probe_frame_;
  Environment* environment_ = &probe_frame_;
  std::deque<Variable> variables_;
  std::set<std::string> open_defines_;
  std::optional<Address> loop_stopped_;  // of the innermost loop, where a break must be remembered
  // By builtin and arguments.
  std::map<std::string, Value> shared_stacks_;
  std::map<std::string, uint32_t> unwindings_;
  Mode mode_;
  uint32_t field_tests_ = 0;  // calls so far of builtins that test whether a field exists
  uint32_t depth_ = 0;
};

}  // namespace sonde::sema

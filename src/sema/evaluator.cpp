#include "sema/evaluator.h"

#include <algorithm>

#include "ast/parse.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::sema {

Evaluator::Evaluator(Script& script, Emitter& emitter, uint32_t instance)
    : script_(script), emitter_(&emitter), probe_frame_{.instance = instance, .blocks = {{}}} {}

Evaluator::BlockScope::BlockScope(Evaluator& evaluator) : environment_(*evaluator.environment_) {
  environment_.blocks.push_back({.slots = evaluator.e().scope_depth()});
}

Evaluator::BlockScope::~BlockScope() {
  for (const std::string& name : environment_.blocks.back().names) {
    const auto variable = environment_.variables.find(name);
    if (variable == environment_.variables.end()) continue;
    environment_.ended[name] = variable->second->declared;
    environment_.variables.erase(variable);
  }
  environment_.blocks.pop_back();
}

void Evaluator::leave_unless(const ast::Node& condition) {
  const mir::Builder::Scope scope(e());
  e().set_location(e().unit.location(condition.range));
  e().when(e().equal(this->condition(condition), 0), [&] { e().leave_probe(); });
  set_mode({.is_field_guarded = field_tests_ > 0});
}

void Evaluator::run(const ast::Node& body) {
  for (const auto& [name, first_use] : script_.hoisted_variables[environment_->instance]) {
    e().warning("variable-outlives-block"_tag, first_use,
                fmt::format("{} is used after its block, as only older scripts could", name))
        .help(fmt::format("put `let {};` before that block", name));
    Variable& variable = declare({.text = name, .range = body.range}, &name);
    allocate(variable, name);
    if (variable.inferred->type != nullptr) lower::store_zero(e(), variable.address, variable.inferred->type);
  }
  take_shared_stacks();
  visit(body, Use::kDiscarded);
}

void Evaluator::set_mode(Mode mode) {
  mode_ = mode;
  e().set_facts({.is_built_in = mode.wants_constant,
                 .may_be_missing = mode.fallible != nullptr || mode.is_field_guarded || mode.is_dead});
}

Value Evaluator::visit(const ast::Node& node, Use use) {
  if (script_.has_given_up) return e().unknown();
  // What comes out of a #define has no place of its own in the script.
  const ScopedValue at(e().range, open_defines_.empty() ? node.range : e().range);
  const ScopedValue deeper(depth_, depth_ + 1);
  if (depth_ > kDeepestEvaluation) {
    give_up("too-deep"_tag,
            fmt::format("with its macros expanded, this is nested more than {} deep", kDeepestEvaluation),
            "keep parts of it in variables");
  } else if (++script_.expanded_nodes > kMostExpandedNodes ||
             e().unit.instruction_count() + e().instruction_count() > kMostInstructions) {
    give_up("too-large"_tag, "with its macros and unrolls expanded, the script is too large",
            "use a for loop instead of unroll, and let each macro call the next only once");
  }
  if (script_.has_given_up) return e().unknown();
  Value value = std::visit([&](const auto& data) { return evaluate(data, use); }, node.data);
  lower::give_meaning(e(), value, mir::Meaning::kExpression);
  return value;
}

Value Evaluator::value_of(const ast::Node& node) {
  const Value value = visit(node);
  const ScopedValue at(e().range, open_defines_.empty() ? node.range : e().range);
  return lower::rvalue(e(), value);
}

Value Evaluator::type_only(const ast::Node& node) {
  Value value;
  unreachable([&] {
    value = visit(node);
    if (value.is(Form::kParameter)) value = lower::rvalue(e(), value);
  });
  return value;
}

Value Evaluator::constant(const ast::Node& node) {
  const ModeScope wanted(*this, &Mode::wants_constant, true);
  return value_of(node);
}

Word Evaluator::condition(const ast::Node& node) {
  const Value value = value_of(node);
  const ScopedValue at(e().range, node.range);
  return lower::truth(e(), value);
}

std::vector<Value> Evaluator::operands(const std::vector<ast::NodeRef>& nodes, bool keeps_aggregations) {
  size_t last_to_assign = 0;
  for (size_t i = 1; i < nodes.size(); ++i) {
    if (may_assign(*nodes[i])) last_to_assign = i;
  }
  std::vector<Value> values;
  for (size_t i = 0; i < nodes.size(); ++i) {
    Value value = visit(*nodes[i]);
    if (!keeps_aggregations || !value.is(Form::kAggregate)) {
      const ScopedValue at(e().range, nodes[i]->range);
      value = lower::rvalue(e(), value);
    }
    values.push_back(i < last_to_assign ? lower::detach(e(), value) : std::move(value));
  }
  return values;
}

// Whether evaluating the node may overwrite a variable that an earlier operand still points to. In doubt
// it says yes. Scalars are read into registers at once, so ++ and -- do not count.
bool Evaluator::may_assign(const ast::Node& node) {
  if (const auto known = script_.may_assign.find(&node); known != script_.may_assign.end())
    return known->second;
  // #defines may refer to each other without end.
  const ScopedValue deeper(depth_, depth_ + 1);
  if (depth_ > kDeepestEvaluation) return true;
  bool result = node.as<ast::Block>() != nullptr;
  if (const auto* call = node.as<ast::Call>()) {
    const builtins::Builtin* builtin = builtins::find(call->name.text);
    result =
        (builtin != nullptr && builtin->may_assign_variable()) || script_.macros.contains(call->name.text);
  }
  if (node.as<ast::Identifier>() != nullptr) {
    const ast::NodeRef body = script_.define_body(node);
    result = environment_->macro != nullptr || (body != nullptr && may_assign(*body));
  }
  ast::for_each_child(node, [&](const ast::Node& child) { result = result || may_assign(child); });
  return script_.may_assign[&node] = result;
}

void Evaluator::unreachable(const mir::Builder::Code& code) {
  const ModeScope dead(*this, &Mode::is_dead, true);
  e().discard(code);
}

void Evaluator::give_up(Tag tag, std::string message, std::string help) {
  e().error(tag, std::move(message)).help(std::move(help));
  script_.has_given_up = true;
}

Value Evaluator::evaluate(const ast::Integer& integer, Use /*use*/) { return e().literal(integer.value); }

Value Evaluator::evaluate(const ast::Boolean& boolean, Use /*use*/) { return e().boolean(boolean.value); }

Value Evaluator::evaluate(const ast::String& string, Use /*use*/) {
  constexpr size_t kLongestLiteral = 32767;
  if (string.value.size() <= kLongestLiteral) return with_own_text(e().literal(string.value));
  e().error("value-too-large"_tag, fmt::format("a string may have {} bytes", kLongestLiteral))
      .help("split it");
  return e().unknown();
}

Value Evaluator::evaluate(const ast::Parameter& parameter, Use /*use*/) {
  if (parameter.index > 0) {
    return {.form = Form::kParameter, .type = e().types.integer(8, true), .parameter = parameter.index};
  }
  const size_t count = e().unit.settings.options.parameters.size();
  if (!e().is_portable()) return e().literal(count);
  artifact::Constant constant{.kind = artifact::Constant::Kind::kParameterCount};
  if (mode_.wants_constant) constant.assumed = count;
  const Word late = e().late(constant);
  return mode_.wants_constant ? e().literal(count) : e().signed_value(late);
}

Value Evaluator::evaluate(const ast::Tuple& tuple, Use /*use*/) {
  return lower::make_tuple(e(), operands(tuple.elements, true));
}

Value Evaluator::evaluate(const ast::Record& record, Use /*use*/) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const ast::Name& name : record.names) {
    if (!seen.insert(name.text).second) {
      e().error("duplicate-field"_tag, name.range,
                fmt::format("the record already has a field '{}'", name.text));
      return e().unknown();
    }
    names.push_back(name.text);
  }
  return lower::make_record(e(), names, operands(record.elements, true));
}

Value Evaluator::evaluate(const ast::Comptime& comptime, Use /*use*/) {
  const Value value = constant(*comptime.operand);
  const auto is_known = [](const Value& one) { return one.is_constant() || one.is(Form::kText); };
  if (value.is_unknown() || is_known(value) ||
      (value.is(Form::kParts) && std::ranges::all_of(value.parts, is_known))) {
    return value;
  }
  e().error("not-constant"_tag, comptime.operand->range, "this is not known at compile time")
      .help(
          "comptime takes literals, parameters, sizeof and tests of types; remove it to decide at run time");
  return e().unknown();
}

}  // namespace sonde::sema

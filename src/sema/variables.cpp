#include "base/suggest.h"
#include "builtins/builtin.h"
#include "lower/maps/maps.h"
#include "lower/values/arithmetic.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"
#include "sema/evaluator.h"

namespace sonde::sema {
namespace {

// A declared integer takes any other, as a cast would, but not a literal that it cannot hold.
std::optional<Value> fit_declared(Emitter& e, const Value& value, Type type, const std::string& name) {
  if (type->is_integer() && value.type->is_integer()) {
    const Value cast = lower::cast_scalar(e, value, type);
    const bool is_negative = value.type->is_signed && value.word.signed_value() < 0;
    if (!value.is_constant() || (cast.word.is(value.word.value()) && (type->is_signed || !is_negative)))
      return cast;
  } else if (const Type joined = lower::join(e.types, type, value.type)) {
    if (joined == type || type->is(Kind::kPointer)) return value;
  }
  e.error("type-mismatch"_tag, fmt::format("{} is declared as {}, which cannot hold this {}", name,
                                           describe(type), describe(value.type)))
      .help(type->is_scalar() ? fmt::format("cast the value: ({})...", describe(type))
                              : "declare it larger, or leave its type out");
  return std::nullopt;
}

}  // namespace

Evaluator::Variable* Evaluator::find_variable(const std::string& name) {
  const auto found = environment_->variables.find(name);
  return found == environment_->variables.end() ? nullptr : found->second;
}

bool Evaluator::hoists(const std::string& name) {
  if (environment_->macro != nullptr || !environment_->ended.contains(name)) return false;
  return script_.sources.text(e().range.file).contains("->") &&
         script_.hoisted_variables[environment_->instance].emplace(name, e().range).second;
}

Evaluator::Variable* Evaluator::use_variable(const std::string& name) {
  if (Variable* variable = find_variable(name)) return variable;
  if (hoists(name)) script_.inference.note_change();
  Diagnostic& error = e().error("undefined-variable"_tag, fmt::format("{} is not defined here", name));
  std::vector<std::string> names;
  for (const auto& [other, variable] : environment_->variables) names.push_back(other);
  const std::string nearest = did_you_mean(name, names);
  if (const auto ended = environment_->ended.find(name); ended != environment_->ended.end()) {
    error.note(ended->second, "this one ends with its block")
        .help(fmt::format("put `let {};` before that block", name));
  } else if (const builtins::Builtin* builtin = builtins::find(name.substr(1));
             builtin != nullptr && builtin->has(builtins::kOfTask)) {
    error.help(fmt::format("the builtin has no $: write {}", name.substr(1)));
  } else if (!nearest.empty()) {
    error.help(nearest);
  } else if (environment_->macro != nullptr) {
    error.help(fmt::format("a macro sees only its own variables: add {} to its parameters", name));
  } else {
    error.help(
        fmt::format("assign it first; to carry a value from another probe, use a map: @{}", name.substr(1)));
  }
  // Later uses find a variable of unknown type, so the mistake is reported only once.
  Variable& stand_in = variables_.emplace_back(Variable{.declared = e().range});
  environment_->variables[name] = &stand_in;
  return &stand_in;
}

Evaluator::Variable& Evaluator::declare(const ast::Name& name, const void* declaration) {
  if (const Variable* earlier = find_variable(name.text);
      earlier != nullptr && earlier->inferred != nullptr) {
    e().error("redeclared-variable"_tag, name.range, fmt::format("{} already exists", name.text))
        .note(earlier->declared, "it is defined here")
        .help("a variable cannot hide another: choose another name");
  } else {
    environment_->blocks.back().names.push_back(name.text);
  }
  Variable& variable = variables_.emplace_back(
      Variable{.inferred = &script_.type_of(here(declaration)), .declared = name.range});
  environment_->variables[name.text] = &variable;
  return variable;
}

void Evaluator::allocate(Variable& variable, const std::string& name) {
  const Type type = variable.inferred->type != nullptr ? variable.inferred->type : e().types.unknown();
  variable.address = e().slot_in(environment_->blocks.back().slots, name, type->size);
  lower::fit_slot(e(), variable.address, type);
}

Value Evaluator::read(Variable& variable) {
  if (variable.inferred == nullptr) return e().unknown();
  Value value = lower::load_value(e(), variable.address, script_.inference.read(*variable.inferred));
  lower::give_meaning(e(), value, mir::Meaning::kVariable);
  value.is_borrowed = value.is(Form::kMemory);
  value.origin = variable.inferred;
  value.is_own_text = !variable.inferred->may_be_traced;
  value.provenance = variable.provenance;
  value.entry = variable.entry;
  value.hint = variable.hint;
  return value;
}

void Evaluator::write(Variable& variable, const std::string& name, const Value& value) {
  if (variable.inferred == nullptr) return;
  lower::Inferred& inferred = *variable.inferred;
  // A pointer that is stepped along stays in its argument, and one that is given another value may not.
  variable.entry = !variable.is_assigned || variable.entry == value.entry ? value.entry : std::nullopt;
  variable.provenance = std::exchange(variable.is_assigned, true) ? nullptr : value.provenance;
  if (value.is_unknown()) {
    if (value.origin != nullptr) value.origin->copied_to.insert(&inferred);
    return;
  }
  if (!is_own(value)) script_.inference.note_traced(inferred);
  std::optional<Value> stored = value;
  if (inferred.is_declared) {
    stored = fit_declared(e(), value, inferred.type, name);
  } else if (!lower::widen_for(e(), inferred, value, name)) {
    stored.reset();
  }
  if (!stored) return;
  variable.hint = stored->hint;
  // As in `$pair = ($pair.1, $pair.0)`, the parts may lie where they are going.
  const bool may_overlap =
      stored->is(Form::kParts) || (stored->is_borrowed && stored->address.id == variable.address.id);
  lower::store_value(e(), variable.address, inferred.type,
                     may_overlap ? lower::detach(e(), *stored) : *stored);
}

lower::MapInfo* Evaluator::use_map(const ast::Map& map) {
  if (environment_->macro == nullptr) return &script_.inference.map(map.name, e().range);
  if (const auto passed = environment_->maps.find(map.name); passed != environment_->maps.end())
    return passed->second;
  e().error("map-not-passed"_tag, fmt::format("the macro '{}' uses {}, which it was not given",
                                              environment_->macro->name.text, map.name))
      .help(
          fmt::format("a macro sees only its parameters: add {} to them, and pass it in the call", map.name));
  script_.inference.map(map.name, e().range).may_be_written = true;
  return nullptr;
}

std::optional<Value> Evaluator::key_of(const ast::Map& map) {
  if (map.key == nullptr) return std::nullopt;
  return value_of(*map.key);
}

Value Evaluator::evaluate(const ast::Variable& variable, Use /*use*/) {
  return read(*use_variable(variable.name));
}

Value Evaluator::evaluate(const ast::Map& map, Use /*use*/) {
  lower::MapInfo* info = use_map(map);
  const std::optional<Value> key = key_of(map);
  if (info == nullptr) return e().unknown();
  Value value = lower::read_map(e(), *info, key);
  if (info->columns.empty()) value.origin = &info->value;
  return value;
}

Value Evaluator::evaluate(const ast::Assign& assign, Use /*use*/) {
  if (assign.target == nullptr) {
    visit(*assign.value);
  } else if (assign.op) {
    update(*assign.target, *assign.op, assign.value, false, Use::kDiscarded);
  } else if (const auto* map = assign.target->as<ast::Map>()) {
    lower::MapInfo* info = use_map(*map);
    // The value comes first, as in bpftrace.
    Value value = visit(*assign.value);
    if (map->key != nullptr && may_assign(*map->key)) value = lower::detach(e(), value);
    const std::optional<Value> key = key_of(*map);
    if (info != nullptr) lower::assign_map(e(), *info, key, value);
  } else if (const auto* target = assign.target->as<ast::Variable>()) {
    const Value value = value_of(*assign.value);
    Variable* variable = find_variable(target->name);
    if (variable == nullptr) {
      variable = &declare({.text = target->name, .range = assign.target->range}, &assign);
      script_.inference.widen(*variable->inferred, value.type, e().range);
      allocate(*variable, target->name);
    }
    write(*variable, target->name, value);
  }
  return e().nothing();
}

Value Evaluator::evaluate(const ast::Let& let, Use /*use*/) {
  const Type declared = let.type ? resolve_type(*let.type) : nullptr;
  const std::optional<Value> value =
      let.value != nullptr ? std::optional(value_of(*let.value)) : std::nullopt;
  Variable& variable = declare(let.name, &let);
  lower::Inferred& inferred = *variable.inferred;
  const bool grows = declared != nullptr && (declared->is(Kind::kString) || declared->is(Kind::kBuffer)) &&
                     declared->count == 0;
  if (declared != nullptr && !grows) {
    script_.inference.declare(
        inferred, declared->is_flexible ? e().types.integer(declared->size, true) : declared, e().range);
  } else if (declared != nullptr || value) {
    script_.inference.widen(inferred, declared != nullptr ? declared : value->type, e().range);
  }
  allocate(variable, let.name.text);
  if (value) {
    write(variable, let.name.text, *value);
  } else if (inferred.type != nullptr) {
    lower::store_zero(e(), variable.address, inferred.type);
  }
  return e().nothing();
}

Value Evaluator::evaluate(const ast::Step& step, Use use) {
  return update(*step.target, step.is_increment ? ast::BinaryOp::kAdd : ast::BinaryOp::kSubtract, nullptr,
                !step.is_prefix, use);
}

// Without an operand, the step is 1.
Value Evaluator::update(const ast::Node& target, ast::BinaryOp op, const ast::Node* operand, bool wants_old,
                        Use use) {
  const Closure place = resolve(target);
  if (place.environment != environment_) {
    const ScopedValue caller(environment_, place.environment);
    return update(*place.node, op, operand, wants_old, use);
  }
  if (const auto* map = target.as<ast::Map>()) return update_map(*map, op, operand, wants_old, use);
  const auto* name = target.as<ast::Variable>();
  if (name == nullptr) {
    e().error("not-assignable"_tag, target.range, "only a $variable or a @map can be changed");
    return e().unknown();
  }
  Variable& variable = *use_variable(name->name);
  Value old = read(variable);
  write(variable, name->name, apply(op, old, operand != nullptr ? value_of(*operand) : e().literal(1)));
  if (use == Use::kDiscarded) return e().nothing();
  return wants_old ? old : read(variable);
}

Value Evaluator::update_map(const ast::Map& target, ast::BinaryOp op, const ast::Node* operand,
                            bool wants_old, Use use) {
  lower::MapInfo* map = use_map(target);
  std::optional<Value> key = key_of(target);
  if (key && operand != nullptr && may_assign(*operand)) key = lower::detach(e(), *key);
  const Value amount = operand != nullptr ? value_of(*operand) : e().literal(1);
  if (map == nullptr) return e().unknown();
  const Type before = map->value.type != nullptr ? map->value.type : e().types.flexible_integer(1);
  const bool adds = op == ast::BinaryOp::kAdd;
  if ((adds || op == ast::BinaryOp::kSubtract) && before->is_integer() && amount.type->is_integer()) {
    const Type after = lower::arithmetic_type(
        e().types, adds ? lower::Arithmetic::kAdd : lower::Arithmetic::kSubtract, before, amount.type);
    const Word change = adds ? amount.word : e().subtract(0, amount.word);
    if (!adds) e().unit.inference.learn(map->is_stepped_down);
    Value result = lower::add_to_map(e(), *map, key, change, after, use == Use::kValue);
    if (!wants_old && !result.is_unknown()) result.word = e().add(result.word, change);
    return result;
  }
  Value old = lower::read_map(e(), *map, key);
  if (old.is_unknown() && map->columns.empty()) old = lower::scalar_value(before, e().cpu());
  Value updated = apply(op, old, amount);
  lower::assign_map(e(), *map, key, updated);
  return wants_old ? old : updated;
}

}  // namespace sonde::sema

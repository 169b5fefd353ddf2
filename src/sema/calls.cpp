#include <algorithm>

#include "lower/context/span.h"
#include "lower/values/arithmetic.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"
#include "lower/values/traps.h"
#include "sema/evaluator.h"

namespace sonde::sema {
namespace {

using builtins::Accepts;
using builtins::Builtin;

constexpr size_t kMostCArguments = 5;
// Each takes the verifier of Linux 6.1 some 23,000 of its million steps.
constexpr uint32_t kMostUnwindings = 4;

bool check_count(Emitter& e, const Builtin& builtin, const std::string& name, size_t given) {
  const std::vector<builtins::Parameter>& parameters = builtin.parameters;
  const auto fewest =
      static_cast<size_t>(std::ranges::count(parameters, false, &builtins::Parameter::is_optional));
  const bool is_unbounded = !parameters.empty() && parameters.back().repeats;
  if (given >= fewest && (is_unbounded || given <= parameters.size())) return true;
  const size_t bound = given < fewest ? fewest : parameters.size();
  const char* how = given < fewest ? "at least " : "at most ";
  e.error("argument-count"_tag,
          fmt::format("{}() takes {}{} argument{}, but has {}", name, fewest == parameters.size() ? "" : how,
                      bound, bound == 1 ? "" : "s", given))
      .help(fmt::format("{}: {}", builtins::signature(builtin), builtin.help));
  return false;
}

// What the argument should have been, or nothing if it is.
std::optional<std::string> mismatch(Accepts accepts, const Value& value) {
  const auto unless = [](bool fits, const char* wanted) {
    return fits ? std::nullopt : std::optional<std::string>(wanted);
  };
  switch (accepts) {
    case Accepts::kInteger:
      return unless(value.type->is_integer(), "an integer");
    case Accepts::kAddress:
      return unless(value.type->is_scalar(), "a pointer or an integer");
    case Accepts::kString:
      return unless(value.is(Kind::kString), "a string");
    case Accepts::kConstantInteger:
      return unless(value.is_constant(), "an integer that is known at compile time");
    case Accepts::kConstantString:
      return unless(value.is(Form::kText), "a string literal");
    case Accepts::kMap:
      return unless(value.is(Form::kMap), "a map");
    case Accepts::kVariable:
      return unless(value.is(Form::kVariable), "a variable");
    case Accepts::kName:
    case Accepts::kMember:
      return unless(value.is(Form::kKeyword) || value.is(Form::kText), "a name");
    default:
      return std::nullopt;
  }
}

std::string advice(const Builtin& builtin, const builtins::Parameter& parameter, const Value& value) {
  if (parameter.accepts == Accepts::kInteger && value.is(Kind::kPointer))
    return "cast the pointer to a number: (uint64)...";
  if (!parameter.advice.empty()) return std::string(parameter.advice);
  return fmt::format("it is {}", builtins::signature(builtin));
}

// In a program that may sleep, as a uprobe may, new kernels let the taking of a stack sleep too, and so
// refuse it in a loop over a map. The stack is the same before the loop.
Value stack_before_rows(const Builtin& builtin, builtins::Call& call) {
  Emitter& e = call.e;
  Value stack;
  e.before_rows([&] {
    const mir::Builder::Scope scope(e);
    stack = builtin.lower(call);
    if (stack.is_unknown()) return;
    const Address kept = e.lasting_slot("stack", stack.type->size);
    lower::fit_slot(e, kept, stack.type);
    lower::store_value(e, kept, stack.type, stack);
    stack.address = kept;
  });
  return stack;
}

// Equal for calls that give the same stack.
std::string stack_key(std::string_view name, const std::vector<Value>& arguments) {
  std::string key(name);
  for (const Value& argument : arguments) key += fmt::format(" {}{}", argument.text, argument.word.value());
  return key;
}

}  // namespace

// The map that an argument names. Nothing if it names none, or if `may_be_value` and it reads one value.
std::optional<Value> Evaluator::map_argument(const ast::Node& node, bool may_be_value) {
  const Closure given = resolve(node);
  const auto* map = given.node->as<ast::Map>();
  if (map == nullptr || (may_be_value && map->key != nullptr)) return std::nullopt;
  const bool is_passed = given.environment != environment_;
  const ScopedValue owner(environment_, given.environment);
  const ScopedValue at(e().range, given.node->range);
  lower::MapInfo* info = use_map(*map);
  if (info == nullptr) return e().unknown();
  // A macro's expression parameter is a value wherever it can be one.
  if (may_be_value && is_passed && !info->has_key.value_or(false) && info->columns.empty())
    return std::nullopt;
  Value value{.form = Form::kMap, .type = e().types.void_type(), .map = info};
  if (const std::optional<Value> key = key_of(*map)) value.parts.push_back(*key);
  return value;
}

Value Evaluator::argument(const Builtin& builtin, Accepts accepts, const ast::Node& node) {
  if (accepts == Accepts::kType) return {.type = operand_type(node)};
  if (const std::string path = accepts == Accepts::kMember ? member_path(node) : ""; !path.empty())
    return {.form = Form::kKeyword, .type = e().types.void_type(), .text = path};
  const Closure given = resolve(node);
  if (const auto* word = given.node->as<ast::Identifier>()) {
    const bool is_name = accepts == Accepts::kName && spelled_out(node).as<ast::String>() == nullptr;
    if (is_name || std::ranges::count(builtin.keywords, word->name) > 0) {
      return {.form = Form::kKeyword, .type = e().types.void_type(), .text = word->name};
    }
  }
  if (accepts == Accepts::kMap || accepts == Accepts::kMapOrValue) {
    if (std::optional<Value> map = map_argument(node, accepts == Accepts::kMapOrValue))
      return *std::move(map);
  }
  if (const auto* name = given.node->as<ast::Variable>(); name != nullptr && accepts == Accepts::kVariable) {
    const ScopedValue owner(environment_, given.environment);
    const Variable& variable = *use_variable(name->name);
    if (variable.inferred == nullptr) return e().unknown();
    const Type type = variable.inferred->type != nullptr ? variable.inferred->type : e().types.void_type();
    return {.form = Form::kVariable,
            .type = type,
            .address = variable.address,
            .text = name->name,
            .origin = variable.inferred};
  }
  if (accepts == Accepts::kTypeOnly) return type_only(node);
  if (accepts == Accepts::kConstantInteger) return constant(node);
  const ScopedValue at(e().range, node.range);
  const ModeScope wanted(*this, &Mode::wants_constant,
                         mode_.wants_constant || accepts == Accepts::kConstantString);
  Value value = visit(node);
  if (accepts == Accepts::kString || accepts == Accepts::kConstantString)
    return lower::rvalue_as_string(e(), value);
  const bool stays =
      value.is(Form::kRemote) || value.is(Form::kParameter) || value.is(Form::kArgs) || value.type->is_text;
  return accepts == Accepts::kUnread && stays ? value : lower::rvalue(e(), value);
}

Value Evaluator::call_builtin(const Builtin& builtin, const std::string& name,
                              const std::vector<ast::NodeRef>& arguments, Use use) {
  if (!check_count(e(), builtin, name, arguments.size())) return e().unknown();
  if (builtin.has(builtins::kUnsafe)) {
    e().unit.artifact.is_unsafe = true;
    if (!e().unit.settings.options.unsafe) {
      e().error("unsafe-function"_tag, fmt::format("{}() can change the system, so it needs --unsafe", name))
          .help("run sonde with --unsafe");
    }
  }
  const auto is_plain = [&](ast::NodeRef node) {
    const auto* word = resolve(*node).node->as<ast::Identifier>();
    return node->as<ast::Integer>() != nullptr ||
           (word != nullptr && std::ranges::count(builtin.keywords, word->name) > 0);
  };
  // The body of span:offcpu runs while the previous task is still current, so these are taken at its entry.
  if (e().span() != nullptr && e().span()->is_off_cpu() && builtin.has(builtins::kOfTask) &&
      (builtin.has(builtins::kIsStack) || std::ranges::all_of(arguments, is_plain))) {
    std::vector<Value> known;
    for (const ast::NodeRef node : arguments) known.push_back(argument(builtin, Accepts::kValue, *node));
    if (std::ranges::any_of(known, &Value::is_unknown)) return e().unknown();
    const std::string key = stack_key(name, known);
    if (shared_stacks_.contains(key)) return shared_stacks_.at(key);
    Value value = lower::at_entry(e(), [&](Emitter& entry) {
      builtins::Call call{
          .e = entry, .name = name, .arguments = known, .ranges = std::vector(known.size(), e().range)};
      return builtin.lower(call);
    });
    if (builtin.has(builtins::kIsStack) && !value.is_unknown()) shared_stacks_[key] = value;
    return value;
  }
  return lower_call(builtin, name, arguments, use);
}

void Evaluator::take_shared_stacks() {
  for (const auto& [key, stack] : script_.shared_stacks[probe_frame_.instance]) {
    const ScopedValue at(e().range, stack.range);
    builtins::Call call{.e = e(),
                        .name = stack.builtin->name,
                        .arguments = stack.arguments,
                        .ranges = std::vector(stack.arguments.size(), stack.range)};
    shared_stacks_[key] = stack.builtin->lower(call);
  }
}

Value Evaluator::lower_stack(const Builtin& builtin, builtins::Call& call) {
  const std::string key = stack_key(call.name, call.arguments);
  if (shared_stacks_.contains(key)) return shared_stacks_.at(key);
  const bool is_locked = e().hook().sleepable_section != nullptr && e().holds_rcu_lock();
  Value stack = is_locked ? stack_before_rows(builtin, call) : builtin.lower(call);
  if (stack.is(Kind::kUnwoundStack) && !call.is_dead && ++unwindings_[key] > kMostUnwindings) {
    const Script::StackCall shared{.builtin = &builtin, .arguments = call.arguments, .range = e().range};
    if (script_.shared_stacks[probe_frame_.instance].try_emplace(key, shared).second)
      script_.inference.note_change();
  }
  return stack;
}

Value Evaluator::lower_call(const Builtin& builtin, const std::string& name,
                            const std::vector<ast::NodeRef>& arguments, Use use) {
  builtins::Call call{
      .e = e(), .name = name, .is_discarded = use == Use::kDiscarded, .is_dead = mode_.is_dead};
  bool is_sound = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i > 0 && may_assign(*arguments[i])) {
      for (Value& earlier : call.arguments) {
        if (!earlier.is(Form::kMap)) earlier = lower::detach(e(), earlier);
      }
    }
    const builtins::Parameter& parameter = builtin.parameters[std::min(i, builtin.parameters.size() - 1)];
    const Accepts accepts = parameter.accepts;
    call.arguments.push_back(argument(builtin, accepts, *arguments[i]));
    call.ranges.push_back(open_defines_.empty() ? arguments[i]->range : e().range);
    const std::optional<std::string> wanted =
        call[i].is_unknown() ? std::nullopt : mismatch(accepts, call[i]);
    if (wanted) call.arguments[i] = call.wrong_argument(i, *wanted, advice(builtin, parameter, call[i]));
    if (accepts == Accepts::kInteger) lower::warn_if_float(e(), call[i]);
    is_sound &= !call[i].is_unknown();
  }
  if (!is_sound) return e().unknown();
  if (builtin.has(builtins::kTestsField)) ++field_tests_;
  Value result = builtin.has(builtins::kIsStack) ? lower_stack(builtin, call) : builtin.lower(call);
  if (use == Use::kDiscarded && result.is(Form::kAggregate)) return lower::rvalue(e(), result);
  if (use == Use::kDiscarded && builtin.has(builtins::kPure) && !result.is_unknown()) {
    e().warning("unused-value"_tag, e().range, fmt::format("the result of '{}' is not used", name))
        .help("print it, assign it, or write `_ = ...` to discard it");
  }
  return result;
}

Value Evaluator::call_c_function(const types::Function& function, const ast::Call& call) {
  const size_t wanted = function.parameters.size();
  if (call.arguments.size() != wanted || wanted > kMostCArguments) {
    e().error("argument-count"_tag,
              fmt::format("{}() has {} parameters and {} arguments; BPF allows {}", call.name.text, wanted,
                          call.arguments.size(), kMostCArguments));
    return e().unknown();
  }
  std::vector<Word> words;
  for (const Value& value : operands(call.arguments)) {
    if (value.is_unknown()) return value;
    words.push_back(value.type->is_scalar() ? value.word
                                            : e().pointer_to(lower::in_memory(e(), value).address));
  }
  const uint32_t external =
      e().unit.external({.name = call.name.text, .result_is_signed = function.result->is_signed});
  const Word result = e().call_external(external, words);
  return function.result->is_scalar() ? lower::cast_scalar(e(), e().unsigned_value(result), function.result)
                                      : e().nothing();
}

}  // namespace sonde::sema

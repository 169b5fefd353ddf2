#include <algorithm>

#include "base/suggest.h"
#include "builtins/constants.h"
#include "lower/context/arguments.h"
#include "sema/evaluator.h"

namespace sonde::sema {
namespace {

Value enumerator_value(Emitter& e, const std::string& name, const types::Enumerator& enumerator) {
  if (!e.is_portable() || enumerator.type->origin != types::Origin::kKernel) {
    return lower::scalar_value(enumerator.type, enumerator.value);
  }
  artifact::Constant constant{.kind = artifact::Constant::Kind::kKernelEnumerator, .name = name};
  if (e.facts().is_built_in) constant.assumed = enumerator.value;
  const Word late = e.late(constant);
  return lower::scalar_value(enumerator.type, e.facts().is_built_in ? Word(enumerator.value) : late);
}

std::optional<Value> supplied_macro(Emitter& e, const std::string& name) {
  const std::optional<types::SuppliedMacro> macro = e.unit.catalog.supply_macro(name);
  if (!macro) return std::nullopt;
  if (e.unit.reporter.is_first(name)) {
    e.warning("macro-supplied"_tag, e.range,
              fmt::format("the installed headers lack {}, so its value, {}, is from {}", name, macro->value,
                          macro->source))
        .help(fmt::format("install the kernel's headers, or write `#define {} {}`", name, macro->value));
  }
  return e.literal(macro->value, macro->value < 0);
}

std::vector<std::string> callable_names(const Script& script) {
  std::vector<std::string> names;
  for (const auto& [name, overloads] : script.macros) names.push_back(name);
  for (const builtins::Family& family : builtins::families()) {
    for (const builtins::Builtin& builtin : family.builtins) {
      std::string name(builtin.name);
      if (name.ends_with('N')) name.back() = '0';
      names.push_back(std::move(name));
    }
  }
  return names;
}

std::string macro_signature(const ast::Macro& macro) {
  std::string text;
  for (const ast::Name& parameter : macro.parameters) text += (text.empty() ? "" : ", ") + parameter.text;
  return fmt::format("{}({})", macro.name.text, text);
}

}  // namespace

// Looks through a macro's expression parameters to what the caller wrote.
Evaluator::Closure Evaluator::resolve(const ast::Node& node) {
  Closure closure{.node = &node, .environment = environment_};
  while (const auto* identifier = closure.node->as<ast::Identifier>()) {
    const auto passed = closure.environment->expressions.find(identifier->name);
    if (passed == closure.environment->expressions.end()) break;
    closure = passed->second;
  }
  return closure;
}

// As resolve(), and then through #defines. It only tells what sort of expression the node is.
const ast::Node& Evaluator::spelled_out(const ast::Node& node) {
  Closure closure = resolve(node);
  const ScopedValue owner(environment_, closure.environment);
  for (uint32_t depth = 0; depth < kDeepestExpansion; ++depth) {
    const ast::NodeRef body = script_.define_body(*closure.node);
    if (body == nullptr) break;
    closure = resolve(*body);
    environment_ = closure.environment;
  }
  return *closure.node;
}

// Of the overloads that fit the arguments, the one with the most $ and @ parameters wins.
const ast::Macro* Evaluator::find_macro(const std::string& name, const std::vector<ast::NodeRef>& arguments) {
  const auto overloads = script_.macros.find(name);
  if (overloads == script_.macros.end()) return nullptr;
  const ast::Macro* best = nullptr;
  int best_score = -1;
  for (const ast::Macro* macro : overloads->second) {
    int score = macro->parameters.size() == arguments.size() ? 0 : -1;
    for (size_t i = 0; i < arguments.size() && score >= 0; ++i) {
      const char sigil = macro->parameters[i].text[0];
      const ast::Node& given = *resolve(*arguments[i]).node;
      const auto* map = given.as<ast::Map>();
      if (sigil == '$') score = given.as<ast::Variable>() != nullptr ? score + 1 : -1;
      if (sigil == '@') score = map != nullptr && map->key == nullptr ? score + 1 : -1;
    }
    if (score > best_score) {
      best = macro;
      best_score = score;
    }
  }
  return best;
}

Value Evaluator::expand(const ast::Macro& macro, const void* call, const std::vector<ast::NodeRef>& arguments,
                        Use use) {
  std::vector<Diagnostic::Note>& expansions = e().unit.reporter.expansions;
  if (expansions.size() >= kDeepestExpansion) {
    give_up("macro-recursion"_tag,
            fmt::format("the macro '{}' expands without end, or more than {} deep", macro.name.text,
                        kDeepestExpansion),
            "macros are expanded at compile time: end the recursion with `if comptime`, or use a loop");
    return e().unknown();
  }
  Environment environment{.instance = script_.instance(here(call)), .macro = &macro};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = macro.parameters[i].text;
    const Closure given = resolve(*arguments[i]);
    const ScopedValue owner(environment_, given.environment);
    const ScopedValue at(e().range, given.node->range);
    if (name[0] == '$') {
      environment.variables[name] = use_variable(given.node->as<ast::Variable>()->name);
    } else if (name[0] == '@') {
      environment.maps[name] = use_map(*given.node->as<ast::Map>());
    } else {
      environment.expressions[name] = given;
    }
  }
  expansions.push_back(
      {.range = e().range, .message = fmt::format("in this use of the macro '{}'", macro.name.text)});
  const ScopedValue inside(environment_, &environment);
  Value value = visit(*macro.body, use);
  expansions.pop_back();
  return value;
}

// As in C, a #define is not expanded inside itself.
std::optional<Value> Evaluator::expand_define(const std::string& name) {
  const Script::Define* define = script_.find_define(name);
  if (define == nullptr || open_defines_.contains(name)) return std::nullopt;
  if (define->body == nullptr) {
    e().error("bad-define"_tag,
              fmt::format("'{}' is defined as '{}', which is not an expression of this language", name,
                          define->text.substr(0, 80)))
        .help("write its value instead");
    return e().unknown();
  }
  open_defines_.insert(name);
  Value value = visit(*define->body);
  open_defines_.erase(name);
  return value;
}

std::optional<Value> Evaluator::library_constant(const std::string& name) {
  if (const auto known = builtins::constants().find(name); known != builtins::constants().end()) {
    return e().literal(known->second, known->second < 0);
  }
  const std::optional<types::Enumerator> enumerator =
      e().unit.catalog.find_enumerator(name, e().context->scope);
  if (!enumerator) return supplied_macro(e(), name);
  e().program().bound_to_build |= enumerator->type->origin == types::Origin::kDebugInfo;
  return enumerator_value(e(), name, *enumerator);
}

Value Evaluator::evaluate(const ast::Identifier& identifier, Use use) {
  const std::string& name = identifier.name;
  if (const auto passed = environment_->expressions.find(name); passed != environment_->expressions.end()) {
    const Closure argument = passed->second;
    const ScopedValue caller(environment_, argument.environment);
    return visit(*argument.node, use);
  }
  if (const ast::Macro* macro = find_macro(name, {})) return expand(*macro, &identifier, {}, use);
  const builtins::Builtin* builtin = builtins::find(name);
  if (builtin != nullptr && !builtin->can_stand_alone()) builtin = nullptr;
  if (builtin == nullptr || !builtin->hides_defines()) {
    if (std::optional<Value> defined = expand_define(name)) return *std::move(defined);
    if (const auto own = e().unit.catalog.find_script_enumerator(name))
      return enumerator_value(e(), name, *own);
  }
  if (builtin != nullptr) return call_builtin(*builtin, name, {}, use);
  if (std::optional<Value> value = library_constant(name)) return *std::move(value);
  return unknown_name(name);
}

Value Evaluator::unknown_name(const std::string& name) {
  std::string help;
  const std::optional<std::vector<providers::Argument>>& args = lower::entry_context(e()).args;
  if (find_variable("$" + name) != nullptr) {
    help = fmt::format("did you mean '${}'?", name);
  } else if (script_.inference.maps().contains("@" + name)) {
    help = fmt::format("did you mean '@{}'?", name);
  } else if (args && std::ranges::count(*args, name, &providers::Argument::name) > 0) {
    help = fmt::format("did you mean 'args.{}'?", name);
  } else if (const builtins::Builtin* builtin = builtins::find(name)) {
    help = fmt::format("it is a function: write {}", builtins::signature(*builtin));
  } else if (const auto overloads = script_.macros.find(name); overloads != script_.macros.end()) {
    help = fmt::format("it is a macro: write {}", macro_signature(*overloads->second[0]));
  } else if (const std::string_view own = builtins::translation(name); !own.empty()) {
    help = own;
  } else {
    std::vector<std::string> names = callable_names(script_);
    for (const auto& [parameter, closure] : environment_->expressions) names.push_back(parameter);
    for (const auto& [constant, value] : builtins::constants()) names.push_back(constant);
    help = did_you_mean(name, names);
    if (help.empty() && std::isupper(static_cast<unsigned char>(name[0])) != 0) {
      help = did_you_mean(name, e().unit.catalog.constant_names(e().context->scope));
      if (help.empty()) help = "if it is a constant of C, #include its header or #define it";
    }
    if (help.empty())
      help = fmt::format("a string needs quotes (\"{0}\"), a variable a $ (${0}), and a map an @", name);
  }
  e().error("unknown-name"_tag, fmt::format("'{}' is not defined", name)).help(help);
  return e().unknown();
}

Value Evaluator::evaluate(const ast::Call& call, Use use) {
  const std::string& name = call.name.text;
  const ModeScope required(*this, &Mode::fallible, nullptr);
  if (const ast::Macro* macro = find_macro(name, call.arguments))
    return expand(*macro, &call, call.arguments, use);
  if (const types::Function* function = e().unit.catalog.find_c_function(name))
    return call_c_function(*function, call);
  if (const builtins::Builtin* builtin = builtins::find(name))
    return call_builtin(*builtin, name, call.arguments, use);
  return unknown_function(call);
}

Value Evaluator::unknown_function(const ast::Call& call) {
  const std::string& name = call.name.text;
  if (const auto overloads = script_.macros.find(name); overloads != script_.macros.end()) {
    Diagnostic& error =
        e().error("macro-mismatch"_tag, fmt::format("these arguments do not fit the macro '{}'", name));
    for (const ast::Macro* macro : overloads->second)
      error.note(macro->name.range, "it is " + macro_signature(*macro));
    error.help("give one argument for each parameter: a variable for a $ one, and a whole map for an @ one");
  } else {
    std::string nearest(builtins::translation(name));
    if (nearest.empty()) nearest = did_you_mean(name, callable_names(script_));
    e().error("unknown-function"_tag, call.name.range,
              fmt::format("there is no function or macro '{}'", name))
        .help(nearest.empty() ? "scripts cannot call kernel or C library functions; the library reference "
                                "lists the builtins"
                              : nearest);
  }
  // It might have written the maps that it was given.
  for (const ast::NodeRef argument : call.arguments) {
    if (const auto* map = argument->as<ast::Map>())
      script_.inference.map(map->name, argument->range).may_be_written = true;
  }
  return e().unknown();
}

}  // namespace sonde::sema

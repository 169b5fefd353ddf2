// uprobe and uretprobe.
#include <algorithm>
#include "arch/arch.h"
#include "providers/family.h"
#include "providers/registers.h"
#include "providers/source/pieces.h"
#include "providers/source/variables.h"
#include "providers/user/calling_convention.h"
#include "providers/user/go_convention.h"

namespace sonde::providers {
namespace {

using artifact::Hook;

std::optional<Variables> variables_at(const Match& match, const Environment& env) {
  const artifact::Site& site = match.site;
  sites::SourcePlace place = match.source.value_or(sites::SourcePlace{});
  // Go's test of the stack leaves every argument where it is.
  place.address = site.address - (site.skips_stack_check ? site.symbol_offset : 0);
  std::optional<Variables> variables = Variables::at(match.binary, place, env);
  if (variables) variables->set_probe_address(site.address);
  return variables;
}

void describe_variables(const Match& match, const Needs& needs, const Environment& env, Context& context) {
  if (const std::optional<Variables> variables = variables_at(match, env)) {
    context.has_debug_info = true;
    if (needs_args(needs)) context.args = variables->arguments(needs);
    if (needs_locals(needs)) context.locals = variables->locals(needs);
    const auto uses_entry = [](const std::optional<std::vector<Argument>>& all) {
      return all &&
             std::ranges::any_of(*all, [](const Argument& each) { return !each.place.frame.steps.empty(); });
    };
    if (uses_entry(context.args) || uses_entry(context.locals))
      context.function_entry = variables->function_entry();
    return;
  }
  const std::string why = env.host.why_no_dwarf(match.binary);
  const auto explain = [&](std::string_view advice) {
    return !why.empty()
               ? why
               : fmt::format("{} has no debug information for {}; {}build it with -g, or pass --debuginfo",
                             match.binary, match.site.symbol, advice);
  };
  context.why_no_args = explain("use arg0 to arg5, ");
  context.why_no_locals = explain("");
}

void describe_result(const Match& match, const Environment& env, Context& context) {
  const std::optional<Variables> variables =
      env.host.local_dwarf(match.binary) != nullptr ? variables_at(match, env) : std::nullopt;
  std::optional<Argument> result = variables ? variables->result() : std::nullopt;
  context.returns_nothing = variables && !result;
  if (!result) return;
  result->name = "retval";
  if (context.is_go) {
    context.retval = context.declared_result = result;
  } else {
    declare_result(*result, env, context);
  }
}

void describe_go_call(const Match& match, const host::Binary& binary, const Needs& needs,
                      const Environment& env, Context& context) {
  const bool has_registers = takes_go_registers(binary, match.site.symbol);
  const types::Type word = env.integer(8, false);
  if (!context.numbered.empty() && needs.numbered) {
    const std::vector<types::Type> words(arch::kGoArguments.size(), word);
    context.numbered.clear();
    for (const Pieces& pieces : place_go_call(words, {}, has_registers).parameters) {
      const Argument placed = argument_in(pieces, word, types::Space::kUser, env.catalog.table(), "");
      context.numbered.push_back(
          plain_argument(fmt::format("arg{}", context.numbered.size()), placed.place, env));
    }
  }
  const types::Type goroutine =
      needs.goroutine && has_registers ? env.catalog.find_type("struct runtime.g", context.scope) : nullptr;
  if (const types::Field* const id = goroutine != nullptr ? goroutine->field("goid") : nullptr) {
    context.goroutine_id = plain_argument("goid",
                                          {.kind = Place::Kind::kMemory,
                                           .offset = arch::kGoroutine,
                                           .displacement = id->offset,
                                           .space = types::Space::kUser},
                                          env);
  }
}

Outcome<> describe_uprobe(const Match& match, const Needs& needs, const Environment& env, Context& context) {
  const bool is_return = match.hook == Hook::kUretprobe;
  describe_call_registers(is_return, env, context);
  context.space = types::Space::kUser;
  context.has_function = !match.site.symbol.empty();
  const host::Binary* binary = env.host.binary(match.binary).value_or(nullptr);
  if (is_return) context.why_no_args = "the arguments are gone at the return; a span:uprobe probe keeps them";
  if (binary == nullptr) return {};
  context.scope.binary = match.binary;
  context.uses_waypoints = match.uses_waypoints;
  context.is_go = binary->is_go;
  if (binary->is_32_bit) place_words_of_32_bits(context.numbered);
  if (is_go_function(*binary, match.site.symbol)) describe_go_call(match, *binary, needs, env, context);
  describe_copy(match, context);
  const bool ends_span = match.span_kind != SpanKind::kNone;
  if (!is_return && !ends_span && (needs_args(needs) || needs_locals(needs)))
    describe_variables(match, needs, env, context);
  if (is_return && ends_span && needs.retval) describe_result(match, env, context);
  return {};
}

template <std::vector<std::string> (Variables::*kSpell)() const>
std::vector<std::string> spell(const Match& match, const Environment& env) {
  return variables_at(match, env).transform(kSpell).value_or(std::vector<std::string>());
}

}  // namespace

const Provider kUprobe{.describe = describe_uprobe,
                       .details = spell<&Variables::spell_parameters>,
                       .lines = spell<&Variables::spell_lines>};

}  // namespace sonde::providers

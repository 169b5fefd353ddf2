// kprobe and kretprobe.
#include "arch/arch.h"
#include "host/binary/clones.h"
#include "host/sites/kernel_functions.h"
#include "host/sites/kernel_source.h"
#include "providers/family.h"
#include "providers/kernel/kernel_btf.h"
#include "providers/registers.h"
#include "providers/source/variables.h"

namespace sonde::providers {
namespace {

using artifact::Hook;

// What keeps BTF from telling where the arguments are; empty if nothing does.
std::string obstacle_to_args(const Match& match, const std::optional<types::Function>& function,
                             host::Host& host) {
  const artifact::Site& site = match.site;
  if (site.symbol_offset != 0) return "past a function's first instruction its arguments may be anywhere";
  if (host::may_have_moved_arguments(site.symbol))
    return "the compiler may have changed this function's arguments";
  if (!function) return fmt::format("BTF does not describe '{}'", site.symbol);
  if (!sites::namesakes_of(site.target, site.symbol, host).empty())
    return "several functions have this name, and BTF describes only one";
  return {};
}

arch::Passing passing_of(types::Type type) {
  arch::Passing passing{.size = type->size};
  if (type->size != 0) passing.add({.size = type->size});
  return passing;
}

void describe_kprobe_args(const Match& match, const Environment& env, Context& context) {
  const std::optional<types::Function> function =
      env.catalog.kernel_function(match.site.symbol, match.site.target);
  const std::string obstacle = obstacle_to_args(match, function, env.host);
  if (!function || !obstacle.empty()) {
    context.why_no_args = obstacle + ": use arg0 to arg5";
    return;
  }
  arch::CallingConvention convention(false);
  if (function->result != nullptr && function->result->is(types::Kind::kStruct))
    convention.return_struct(passing_of(function->result));
  context.args.emplace();
  for (const auto& [name, type] : function->parameters) {
    Argument argument =
        argument_at(convention.next(passing_of(type)), type->size, type, types::Space::kKernel);
    argument.name = name;
    context.args->push_back(std::move(argument));
  }
}

Outcome<Variables> kernel_variables_at(const Match& match, const Environment& env) {
  const sites::SourcePlace place =
      match.source ? *match.source : TRY(sites::kernel_source_place(match.site, env));
  if (std::optional<Variables> variables = Variables::at(place.debug_file, place, env))
    return *std::move(variables);
  return missing(fmt::format("the kernel's debug information does not describe {}", match.site.symbol));
}

// BTF serves at a function's entry, and is much quicker to read.
void describe_kernel_variables(const Match& match, const Needs& needs, const Environment& env,
                               Context& context) {
  if (needs_args(needs) && !match.source) describe_kprobe_args(match, env, context);
  if (!needs_locals(needs) && (!needs_args(needs) || context.args)) return;
  const Outcome<Variables> variables = kernel_variables_at(match, env);
  if (!variables) {
    const Problem& problem = variables.error();
    context.why_no_locals = problem.message + (problem.help.empty() ? "" : "; " + problem.help);
    return;
  }
  context.has_debug_info = true;
  if (needs_args(needs)) context.args = variables->arguments(needs);
  if (needs_locals(needs)) context.locals = variables->locals(needs);
}

void describe_kernel_result(const Match& match, const Environment& env, Context& context) {
  const std::optional<types::Function> function =
      env.catalog.kernel_function(match.site.symbol, match.site.target);
  if (!obstacle_to_args(match, function, env.host).empty()) return;
  context.returns_nothing = function->result == nullptr || !function->result->is_scalar();
  if (context.returns_nothing) return;
  const types::Type type = function->result;
  declare_result({.name = "retval",
                  .type = type,
                  .place = {.offset = arch::kResult, .size = type->size, .is_signed = type->is_signed}},
                 env, context);
}

Outcome<> describe_kprobe(const Match& match, const Needs& needs, const Environment& env, Context& context) {
  const bool is_return = match.hook == Hook::kKretprobe;
  describe_call_registers(is_return, env, context);
  context.has_function = !match.site.symbol.empty();
  if (is_return) {
    context.why_no_args = "the arguments are gone at the return; fexit and span:kprobe probes keep them";
    if (needs.retval && match.span_kind != SpanKind::kNone) describe_kernel_result(match, env, context);
  } else {
    describe_copy(match, context);
    describe_kernel_variables(match, needs, env, context);
  }
  if (!match.site.target.empty() && match.site.target != host::kVmlinux)
    context.scope.modules = {match.site.target};
  return {};
}

uint32_t count_functions(const artifact::Site& site, host::Host& host) {
  const auto functions = host.traceable_functions();
  return functions ? host::count_named(**functions, site.target, site.symbol) : 0;
}

std::vector<std::string> kprobe_details(const Match& match, const Environment& env) {
  if (match.source) {
    const Outcome<Variables> variables = kernel_variables_at(match, env);
    return variables ? variables->spell_parameters() : std::vector<std::string>();
  }
  // BTF has the prototype of only one of them.
  if (const uint32_t count = count_functions(match.site, env.host); count > 1)
    return {fmt::format("{} functions have this name", count)};
  const bool is_return = match.hook == Hook::kKretprobe;
  std::vector<std::string> lines = spell_kernel_function(match.site, is_return, env.host);
  if (is_return) std::erase_if(lines, [](const std::string& line) { return !line.ends_with(" retval"); });
  return lines;
}

std::vector<std::string> kprobe_lines(const Match& match, const Environment& env) {
  if (match.hook != Hook::kKprobe) return {};
  const Outcome<Variables> variables = kernel_variables_at(match, env);
  return variables ? variables->spell_lines() : std::vector<std::string>();
}

}  // namespace

const Provider kKprobe{.describe = describe_kprobe, .details = kprobe_details, .lines = kprobe_lines};

}  // namespace sonde::providers

// uprobe and uretprobe.
#include "providers/family.h"
#include "providers/registers.h"
#include "providers/user/calling_convention.h"
#include "providers/user/user_arguments.h"

namespace sonde::providers {
namespace {

using artifact::Hook;

void describe_user_arguments(const Match& match, const host::Binary& binary, const Environment& env,
                             Context& context) {
  context.args = user_arguments(match, binary, env);
  if (context.args) return;
  context.why_no_args = fmt::format(
      "{} has no debug information for {}; use arg0 to arg5, build it with -g, or pass --debuginfo",
      match.binary, match.site.symbol);
  if (std::string why = env.host.why_no_dwarf(match.binary); !why.empty())
    context.why_no_args = std::move(why);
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
  if (!is_return && needs_args(needs)) describe_user_arguments(match, *binary, env, context);
  return {};
}

}  // namespace

const Provider kUprobe{.describe = describe_uprobe, .details = spell_user_parameters};

}  // namespace sonde::providers

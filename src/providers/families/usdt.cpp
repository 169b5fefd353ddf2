#include "providers/family.h"
#include "providers/user/usdt_arguments.h"

namespace sonde::providers {
namespace {

Outcome<> describe_usdt(const Match& match, const Needs& needs, const Environment& env, Context& context) {
  context.space = types::Space::kUser;
  context.has_registers = true;
  context.scope.binary = match.binary;
  context.why_no_args = "the arguments of a USDT probe have no names; use arg0, arg1 and so on";
  if (needs.numbered) {
    const host::Binary& binary = *TRY(env.host.binary(match.binary));
    context.numbered =
        parse_usdt_arguments(match.arguments, binary, match.site.address, env.integer(8, true));
  }
  return {};
}

std::vector<std::string> usdt_details(const Match& match, const Environment& env) {
  Context context;
  std::vector<std::string> lines;
  if (!describe_usdt(match, {.numbered = true}, env, context)) return lines;
  for (const Argument& argument : context.numbered) {
    lines.push_back(fmt::format("{}int{} {}", argument.place.is_signed ? "" : "u", argument.place.size * 8,
                                argument.name));
  }
  return lines;
}

}  // namespace

const Provider kUsdt{.describe = describe_usdt, .details = usdt_details};

}  // namespace sonde::providers

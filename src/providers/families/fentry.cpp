// fentry and fexit.
#include "providers/family.h"
#include "providers/kernel/kernel_btf.h"

namespace sonde::providers {
namespace {

using artifact::Hook;

Outcome<> describe_fentry(const Match& match, const Needs& needs, const Environment& env, Context& context) {
  context.has_function = true;
  if (match.site.bpf_program != 0) {
    context.why_no_args = "the arguments of a BPF program cannot be read";
    return {};
  }
  if (!match.site.target.empty()) context.scope.modules = {match.site.target};
  context.args.emplace();
  if (!needs_args(needs) && !needs.numbered && !needs.retval) return {};
  const std::optional<types::Function> function =
      env.catalog.kernel_function(match.site.symbol, match.site.target);
  if (!function) return missing(fmt::format("BTF does not describe the function '{}'", match.site.symbol));
  const uint32_t words = describe_words(*function, env, context);
  if (match.hook != Hook::kFexit) return {};
  const types::Type result = function->result;
  if (result != nullptr && !result->is(types::Kind::kVoid)) {
    context.retval = {.name = "retval", .type = result, .place = word_place(words, result)};
  } else {
    context.retval = {.name = "retval",
                      .type = env.integer(8, false),
                      .place = {.kind = Place::Kind::kUnavailable},
                      .why_unavailable = fmt::format("{} returns nothing", match.site.symbol)};
  }
  return {};
}

std::vector<std::string> fentry_details(const Match& match, const Environment& env) {
  return spell_kernel_function(match.site, true, env.host);
}

}  // namespace

const Provider kFentry{.describe = describe_fentry, .details = fentry_details};

}  // namespace sonde::providers

#include <linux/btf.h>
#include "host/kernel/btf.h"
#include "providers/family.h"
#include "providers/kernel/kernel_btf.h"

namespace sonde::providers {
namespace {

Outcome<> describe_raw_tracepoint(const Match& match, const Needs& needs, const Environment& env,
                                  Context& context) {
  if (!match.site.target.empty()) context.scope.modules = {match.site.target};
  context.args.emplace();
  if (!needs_args(needs) && !needs.numbered) return {};
  const std::optional<types::Function> function =
      env.catalog.raw_tracepoint(match.site.symbol, match.site.target);
  if (!function) return missing(fmt::format("BTF does not describe the arguments of {}", match.site.name));
  describe_words(*function, env, context);
  return {};
}

std::vector<std::string> raw_tracepoint_details(const Match& match, const Environment& env) {
  const btf* types = match.site.target.empty() ? env.host.kernel_btf().value_or(nullptr)
                                               : env.host.module_btf(match.site.target);
  if (types == nullptr) return {};
  // The typedef has no names for the arguments, but these functions do.
  for (const char* prefix : {"__probestub_", "__traceiter_", "__bpf_trace_"}) {
    const uint32_t id = host::find_btf_type(types, prefix + match.site.symbol, BTF_KIND_FUNC);
    if (id == 0) continue;
    std::vector<std::string> lines = spell_parameters({.types = types, .id = id});
    if (!lines.empty()) lines.erase(lines.begin());  // the kernel's own pointer to the program
    return lines;
  }
  return {};
}

}  // namespace

const Provider kRawTracepoint{.describe = describe_raw_tracepoint, .details = raw_tracepoint_details};

}  // namespace sonde::providers

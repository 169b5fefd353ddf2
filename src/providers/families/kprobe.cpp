// kprobe and kretprobe.
#include "providers/family.h"
#include "providers/kernel/kernel_btf.h"
#include "providers/registers.h"

namespace sonde::providers {
namespace {

using artifact::Hook;

Outcome<> describe_kprobe(const Match& match, const Needs& /*needs*/, const Environment& env,
                          Context& context) {
  const bool is_return = match.hook == Hook::kKretprobe;
  describe_call_registers(is_return, env, context);
  context.has_function = !match.site.symbol.empty();
  context.why_no_args = is_return
                            ? "the arguments are gone at the return; fexit and span:kprobe probes keep them"
                            : "a kprobe has arg0 to arg5; an fentry probe has the arguments by name";
  if (!match.site.target.empty() && match.site.target != host::kVmlinux)
    context.scope.modules = {match.site.target};
  return {};
}

uint32_t count_functions(const artifact::Site& site, host::Host& host) {
  const auto functions = host.traceable_functions();
  return functions ? host::count_named(**functions, site.target, site.symbol) : 0;
}

std::vector<std::string> kprobe_details(const Match& match, const Environment& env) {
  // BTF has the prototype of only one of them.
  if (const uint32_t count = count_functions(match.site, env.host); count > 1)
    return {fmt::format("{} functions have this name", count)};
  const bool is_return = match.hook == Hook::kKretprobe;
  std::vector<std::string> lines = spell_kernel_function(match.site, is_return, env.host);
  if (is_return) std::erase_if(lines, [](const std::string& line) { return !line.ends_with(" retval"); });
  return lines;
}

}  // namespace

const Provider kKprobe{.describe = describe_kprobe, .details = kprobe_details};

}  // namespace sonde::providers

#include <bpf/btf.h>

#include "host/btf.h"
#include "providers/family.h"
#include "providers/kernel_btf.h"

namespace sonde::providers {
namespace {

// The kernel has a typedef of this name for the prototype of each tracepoint.
constexpr std::string_view kTypedefPrefix = "btf_trace_";

Outcome<Matches> match_raw_tracepoint(std::span<const std::string> parts, const Needs& needs,
                                      const Environment& env) {
  const std::string& event = parts.back();
  const std::string modules = parts.size() == 2 ? parts[0] : "*";
  // Typed arguments make loading slower, and helpers such as skboutput take no others.
  const auto hook = needs_args(needs) ? artifact::Hook::kBtfTracepoint : artifact::Hook::kRawTracepoint;
  Matches matches;
  for (const KernelType& type :
       TRY(find_kernel_types(modules, BTF_KIND_TYPEDEF, std::string(kTypedefPrefix) + event, env.host))) {
    const std::string name(type.name.substr(kTypedefPrefix.size()));
    matches.push_back({.hook = hook,
                       .site = {.name = fmt::format("rawtracepoint:{}:{}", type.module, name),
                                .target = type.target(),
                                .symbol = name}});
  }
  if (!matches.empty()) return matches;
  return missing(fmt::format("this kernel has no raw tracepoint '{}'", join_parts(parts)),
                 event.starts_with("sys_enter_") || event.starts_with("sys_exit_")
                     ? fmt::format("single syscalls have none; use tracepoint:syscalls:{}", event)
                     : suggest_kernel_name(BTF_KIND_TYPEDEF, kTypedefPrefix, event, env.host));
}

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

const Family kRawTracepoint{.name = "rawtracepoint",
                            .aliases = "rt",
                            .usage = "rawtracepoint:EVENT or rawtracepoint:MODULE:EVENT",
                            .search = "{}",
                            .min_parts = 1,
                            .max_parts = 2,
                            .match = match_raw_tracepoint,
                            .describe = describe_raw_tracepoint,
                            .details = raw_tracepoint_details};

}  // namespace sonde::providers

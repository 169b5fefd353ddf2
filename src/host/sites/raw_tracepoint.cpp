#include <bpf/btf.h>

#include "host/kernel/btf.h"
#include "host/sites/kernel_functions.h"
#include "host/sites/kernel_types.h"
#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

// The kernel has a function of this name for each tracepoint, and for nearly each a typedef.
constexpr std::string_view kFunctionPrefix = "__traceiter_";
constexpr std::string_view kTypedefPrefix = "btf_trace_";

std::unexpected<Problem> missing_raw_tracepoint(std::span<const std::string> parts, const Environment& env) {
  const std::string& event = parts.back();
  if (!env.explains_absence()) return missing(event);
  host::Host& host = env.host;
  const auto elsewhere = find_kernel_types("*", BTF_KIND_FUNC, std::string(kFunctionPrefix) + event, host);
  std::string help;
  if (elsewhere && !elsewhere->empty()) {
    help = fmt::format("it is named by its module, not its subsystem: write rawtracepoint:{}:{}",
                       elsewhere->front().module, event);
  } else if (event.starts_with("sys_enter_") || event.starts_with("sys_exit_")) {
    help = fmt::format("single syscalls have none; use tracepoint:syscalls:{}", event);
  } else {
    help = suggest_module(std::string(kFunctionPrefix) + event, parts[0], host);
  }
  if (help.empty()) {
    help = suggest_kernel_name(BTF_KIND_FUNC, kFunctionPrefix, event, host);
  }
  if (help.empty()) help = "sonde -l 'rawtracepoint:*' lists them; a module must be loaded first";
  return missing(fmt::format("this kernel has no raw tracepoint '{}'", join_parts(parts)), help);
}

Outcome<Matches> match_raw_tracepoint(std::span<const std::string> parts, const Environment& env) {
  TRY(env.host.kernel_btf());
  const auto functions = find_kernel_types(parts.size() == 2 ? parts[0] : "*", BTF_KIND_FUNC,
                                           std::string(kFunctionPrefix) + parts.back(), env.host);
  if (!functions || functions->empty()) return missing_raw_tracepoint(parts, env);
  Matches matches;
  for (const KernelType& function : *functions) {
    const std::string name(function.name.substr(kFunctionPrefix.size()));
    // Typed arguments make loading slower, and helpers such as skboutput take no others.
    const bool is_typed =
        env.reads_args &&
        host::find_btf_type(function.types, std::string(kTypedefPrefix) + name, BTF_KIND_TYPEDEF) != 0;
    matches.push_back({.hook = is_typed ? artifact::Hook::kBtfTracepoint : artifact::Hook::kRawTracepoint,
                       .site = {.name = fmt::format("rawtracepoint:{}:{}", function.module, name),
                                .target = function.target(),
                                .symbol = name}});
  }
  return matches;
}

}  // namespace

const Family kRawTracepoint{
    .name = "rawtracepoint",
    .aliases = "rt",
    .summary = "At a tracepoint of the kernel, with the arguments of its call rather than its record.",
    .usage = "rawtracepoint:EVENT or rawtracepoint:MODULE:EVENT",
    .search = "{}",
    .min_parts = 1,
    .max_parts = 2,
    .match = match_raw_tracepoint};

}  // namespace sonde::sites

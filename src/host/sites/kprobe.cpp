// kprobe and kretprobe. A site is a name: the runtime attaches it to every function that has that name.

#include <algorithm>

#include "base/text.h"
#include "host/kernel/kprobes.h"
#include "host/sites/kernel_functions.h"
#include "host/sites/kernel_source.h"
#include "host/sites/kernel_types.h"
#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

using artifact::Hook;

Match kprobe_match(Hook hook, const std::string& module, const FunctionOffset& function) {
  std::string name = hook == Hook::kKprobe ? "kprobe:" : "kretprobe:";
  if (!module.empty()) name += module + ":";
  name += function.name;
  if (function.offset != 0) name += fmt::format("+{}", function.offset);
  return {
      .hook = hook,
      .site = {.name = name, .target = module, .symbol = function.name, .symbol_offset = function.offset}};
}

Outcome<Matches> match_kernel_address(Hook hook, const std::string& text, const Environment& env) {
  const uint64_t address = TRY(parse_count(text, "address"));
  if (!env.options.unsafe)
    return needs_unsafe("a kprobe on a bare address needs --unsafe", "name the function, or pass --unsafe");
  TRY(env.require(host::Feature::kKprobes));
  Match match = kprobe_match(hook, "", {.name = text});
  match.site.symbol.clear();
  match.site.address = address;
  return Matches{match};
}

Outcome<Matches> match_kernel_functions(Hook hook, const std::string& module, const std::string& pattern,
                                        const Environment& env) {
  // A trace skips what the kernel refuses, but a listing would promise it.
  const std::vector<std::string> refused =
      env.is_listing ? host::read_kprobe_blacklist() : std::vector<std::string>();
  Matches matches;
  for (const host::KernelSymbol& function : *TRY(env.host.traceable_functions())) {
    const std::string_view home = function.home();
    if (!wildcard_match(pattern, function.name) || (!module.empty() && !wildcard_match(module, home)))
      continue;
    const bool is_repeat = module.empty() && !matches.empty() && matches.back().site.symbol == function.name;
    if (is_repeat || is_unsafe_in_wildcard(function.name) ||
        std::ranges::binary_search(refused, function.name))
      continue;
    matches.push_back(
        kprobe_match(hook, module.empty() ? "" : std::string(home), {.name = std::string(function.name)}));
  }
  if (matches.empty()) return untraceable_function(module, pattern, env);
  return matches;
}

// The kernel checks that an offset starts an instruction, but not that it is still in the function.
Outcome<> check_kernel_offset(const std::string& module, const FunctionOffset& function, host::Host& host) {
  const std::vector<host::KernelSymbol>& symbols = host.kernel_symbols();
  const auto start = std::ranges::find_if(symbols, [&](const host::KernelSymbol& each) {
    return each.name == function.name && each.is_function && each.is_in(module);
  });
  if (start == symbols.end()) return {};
  const auto next = std::ranges::upper_bound(symbols, start->address, {}, &host::KernelSymbol::address);
  if (next == symbols.end() || function.offset < next->address - start->address) return {};
  return malformed(fmt::format("the offset {} is beyond the end of {}", function.offset, function.name),
                   fmt::format("the function has at most {} bytes", next->address - start->address));
}

// They keep the name that the script wrote, with which it may compare `probe`.
Outcome<Matches> match_successors(Hook hook, const std::string& module, const FunctionOffset& function,
                                  const Environment& env) {
  Matches matches;
  if (function.offset != 0) return untraceable_function(module, function.name, env);
  for (std::string& successor : successors_of(module, function.name, Clones::kReachable, env))
    matches.emplace_back(kprobe_match(hook, module, function)).site.symbol = std::move(successor);
  if (matches.empty()) return untraceable_function(module, function.name, env);
  return matches;
}

template <Hook kHook>
Outcome<Matches> match_kprobe(std::span<const std::string> parts, const Environment& env) {
  if (parts.size() == 1 && starts_with_digit(parts[0])) return match_kernel_address(kHook, parts[0], env);
  if (parts[0].starts_with('@') || (parts.size() == 2 && parts[0] == "inline")) {
    if (kHook == Hook::kKretprobe)
      return malformed("a line or an inlined copy does not return", "use a kprobe");
    TRY(env.require(host::Feature::kKprobes));
    return parts[0] == "inline" ? match_every_kernel_entry(parts[1], env) : match_kernel_line(parts, env);
  }
  if (parts.size() > 2) return malformed("this kprobe probe has too many parts");
  const std::string module = parts.size() == 2 ? parts[0] : "";
  const FunctionOffset function = TRY(parse_function_offset(parts.back()));
  if (function.name.empty()) return malformed("a kprobe needs the name of a function");
  if (kHook == Hook::kKretprobe && function.offset != 0)
    return malformed("a return probe cannot have an offset");
  TRY(env.require(host::Feature::kKprobes));
  if (has_wildcard(join_parts(parts)) || (env.is_listing && function.offset == 0))
    return match_kernel_functions(kHook, module, function.name, env);
  // A bundle is matched where it runs, but the types of its arguments have to be found here.
  if (env.assumes_present() && !env.reads_args) return Matches{kprobe_match(kHook, module, function)};

  // The list has one name for each address, and leaves out notrace functions, which some kernels allow.
  const bool is_listed = TRY(env.host.is_traceable(function.name, module));
  if (!is_listed && (!env.options.unsafe || !env.host.has_kernel_symbol(function.name, module)))
    return match_successors(kHook, module, function, env);
  if (function.offset != 0) TRY(check_kernel_offset(module, function, env.host));
  return Matches{kprobe_match(kHook, module, function)};
}

}  // namespace

const Family kKprobe{.name = "kprobe",
                     .aliases = "k",
                     .summary = "At the entry of a kernel function, or inside it, with `arg0` to `arg5`.",
                     .usage =
                         "kprobe:FUNCTION, kprobe:MODULE:FUNCTION, kprobe:FUNCTION+OFFSET, "
                         "kprobe:inline:FUNCTION or kprobe@FILE:LINE",
                     .search = "{}",
                     .min_parts = 1,
                     .max_parts = 3,
                     .match = match_kprobe<Hook::kKprobe>};

const Family kKretprobe{.name = "kretprobe",
                        .aliases = "kr",
                        .summary = "At the return of a kernel function, with `retval`.",
                        .usage = "kretprobe:FUNCTION or kretprobe:MODULE:FUNCTION",
                        .min_parts = 1,
                        .max_parts = 2,
                        .match = match_kprobe<Hook::kKretprobe>};

}  // namespace sonde::sites

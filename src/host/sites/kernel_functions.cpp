#include "host/sites/kernel_functions.h"

#include <bpf/btf.h>

#include <algorithm>
#include <array>

#include <set>
#include "arch/arch.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/binary/clones.h"
#include "host/sites/kernel_types.h"

namespace sonde::sites {

namespace {

// From Linux 6.10 the allocators have this, and their old names are macros.
constexpr std::string_view kProfilingSuffix = "_noprof";

std::vector<std::string> kernel_clones_of(std::string_view module, std::string_view name, host::Host& host) {
  std::set<std::string> clones;
  for (const host::KernelSymbol& each : host.kernel_symbols()) {
    const bool is_clone =
        each.name.starts_with(name) && each.name != name && name_in_source(each.name) == name;
    if (is_clone && each.is_function && each.is_in(module) && !each.name.contains(".cold"))
      clones.emplace(each.name);
  }
  return {clones.begin(), clones.end()};
}

// Of the function's other forms in this kernel.
std::string suggest_clone(const std::string& module, const std::string& name, host::Host& host) {
  const std::vector<std::string> clones = kernel_clones_of(module, name, host);
  if (clones.empty()) return {};
  if (host::is_part_of_function(clones[0]))
    return fmt::format("the compiler has inlined it, all but '{}', which only some calls reach", clones[0]);
  if (!host::may_have_moved_arguments(clones[0])) return fmt::format("this kernel calls it '{}'", clones[0]);
  return fmt::format(
      "the compiler made it '{}', whose arguments and result may differ; a kprobe can name that", clones[0]);
}

}  // namespace

bool is_called_by_trampolines(std::string_view function) {
  constexpr std::array<std::string_view, 12> kPatterns{
      "migrate_disable",   "migrate_enable",   "rcu_read_unlock_strict", "__rcu_read_lock",
      "__rcu_read_unlock", "rcu_is_watching",  "preempt_count_add",      "preempt_count_sub",
      "__bpf_prog_enter*", "__bpf_prog_exit*", "__bpf_tramp_*",          "bpf_dispatcher_*"};
  return std::ranges::any_of(kPatterns,
                             [&](std::string_view pattern) { return wildcard_match(pattern, function); });
}

bool is_unsafe_in_wildcard(std::string_view function) {
  return is_called_by_trampolines(function) || function == "arch_cpu_idle" ||
         function.starts_with("default_idle");
}

std::string_view name_in_source(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find('.'));
  if (symbol.ends_with(kProfilingSuffix)) symbol.remove_suffix(kProfilingSuffix.size());
  return symbol;
}

std::vector<std::string> successors_of(const std::string& module, const std::string& name, Clones clones,
                                       const Environment& env) {
  if (!env.may_bridge() || env.is_listing) return {};
  std::vector<std::string> found{name + std::string(kProfilingSuffix)};
  if (!env.host.is_traceable(found[0], module).value_or(false)) {
    found =
        clones == Clones::kReachable ? kernel_clones_of(module, name, env.host) : std::vector<std::string>();
    const auto is_unfit = [&](const std::string& clone) {
      return host::is_part_of_function(clone) || (env.reads_call && host::may_have_moved_arguments(clone));
    };
    if (found.empty() || std::ranges::any_of(found, is_unfit)) return {};
  }
  env.note_bridge(fmt::format("this kernel has no '{}', so the probe is on {}", name, comma_separated(found)),
                  "name that function to silence this");
  return found;
}

std::string suggest_module(std::string_view symbols, std::string_view likely_name, host::Host& host) {
  const std::string module = host.unloaded_module_with(symbols, likely_name);
  return module.empty()
             ? ""
             : fmt::format("it is in a module that is not loaded; load it with: modprobe {}", module);
}

std::vector<host::KernelSymbol> namesakes_of(std::string_view modules, std::string_view name,
                                             host::Host& host) {
  std::vector<host::KernelSymbol> found;
  const auto* const functions =
      host.may_have_namesakes(name) ? host.traceable_functions().value_or(nullptr) : nullptr;
  if (functions == nullptr) return found;
  for (const host::KernelSymbol& each :
       std::ranges::equal_range(*functions, name, {}, &host::KernelSymbol::name)) {
    if (modules.empty() || wildcard_match(modules, each.home())) found.push_back(each);
  }
  if (found.size() == 1 && found.front().copies == 1) found.clear();
  return found;
}

std::unexpected<Problem> untraceable_function(const std::string& module, const std::string& name,
                                              const Environment& env) {
  if (!env.explains_absence()) return missing(name);
  const std::string message = has_wildcard(name)
                                  ? fmt::format("no traceable kernel function matches '{}'", name)
                                  : fmt::format("this kernel has no traceable function '{}'", name);
  // The symbols are several times quicker to read than the list of traceable functions.
  std::vector<std::string> names;
  std::string help;
  for (const host::KernelSymbol& function : env.host.kernel_symbols()) {
    if (!function.is_function || function.name.starts_with("__pfx_")) continue;
    const bool is_in_module = module.empty() || wildcard_match(module, function.home());
    if (is_in_module) names.emplace_back(function.name);
    if (function.name != name) continue;
    help = is_in_module
               ? "it exists, but is not on the list of traceable functions; try one that calls it, or a "
                 "kprobe with --unsafe"
               : fmt::format("it is in {0}: write {0}:{1}", function.home(), name);
  }
  if (names.empty() && !module.empty() && module != kVmlinux) {
    return missing(fmt::format("the module '{}' is not loaded", module),
                   fmt::format("load it with: modprobe {}", module));
  }
  if (help.empty()) help = suggest_clone(module, name, env.host);
  if (help.empty() && std::ranges::count(names, std::string(arch::kSyscallFunctionPrefix) + name) != 0) {
    help =
        fmt::format("for the syscall, use tracepoint:syscalls:sys_enter_{}", name.substr(name.find('_') + 1));
  }
  if (help.empty()) help = suggest_module(name, name, env.host);
  if (help.empty()) help = did_you_mean(name, names);
  if (help.empty()) help = "it may be inlined, renamed in this kernel, or in a module that is not loaded";
  return missing(message, help);
}

}  // namespace sonde::sites

#include "host/sites/kernel_functions.h"

#include <bpf/btf.h>

#include <algorithm>
#include <array>

#include "arch/arch.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/sites/kernel_types.h"

namespace sonde::sites {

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

bool has_kernel_symbol(std::string_view module, std::string_view name, host::Host& host) {
  return std::ranges::any_of(host.kernel_symbols(), [&](const host::KernelSymbol& each) {
    return each.name == name && each.is_in(module);
  });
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
  const auto functions = env.host.traceable_functions();
  if (!functions) return std::unexpected<Problem>(functions.error());
  const std::string message = has_wildcard(name)
                                  ? fmt::format("no traceable kernel function matches '{}'", name)
                                  : fmt::format("this kernel has no traceable function '{}'", name);
  std::vector<std::string> names;
  std::string help;
  for (const host::KernelSymbol& function : **functions) {
    const std::string_view home = function.home();
    if (function.name == name) help = fmt::format("it is in {0}: write {0}:{1}", home, name);
    if (!module.empty() && !wildcard_match(module, home)) continue;
    names.emplace_back(function.name);
    if (help.empty() && function.name.starts_with(name + ".")) {
      help = fmt::format("the compiler made it '{}', whose arguments may differ", function.name);
    }
  }
  if (names.empty() && !module.empty() && module != kVmlinux) {
    return missing(fmt::format("the module '{}' is not loaded", module),
                   fmt::format("load it with: modprobe {}", module));
  }
  if (help.empty() && !has_wildcard(name) && has_kernel_symbol(module, name, env.host)) {
    help =
        "it exists, but is not on the list of traceable functions; try one that calls it, or a kprobe with "
        "--unsafe";
  }
  if (help.empty() && std::ranges::count(names, std::string(arch::kSyscallFunctionPrefix) + name) != 0) {
    help =
        fmt::format("for the syscall, use tracepoint:syscalls:sys_enter_{}", name.substr(name.find('_') + 1));
  }
  if (help.empty()) help = did_you_mean(name, names);
  if (help.empty()) help = "it may be inlined, renamed in this kernel, or in a module that is not loaded";
  return missing(message, help);
}

}  // namespace sonde::sites

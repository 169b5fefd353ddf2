#include "runtime/load/module_targets.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"
#include "host/kernel/btf.h"
#include "host/kernel/known_faults.h"

namespace sonde::runtime {
namespace {

Fd open_module_btf(std::string_view module) {
  for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
    Fd object(bpf_btf_get_fd_by_id(id));
    std::array<char, 64> name{};
    bpf_btf_info info{.name = address_of(name.data()), .name_len = name.size()};
    uint32_t size = sizeof(info);
    if (object && bpf_obj_get_info_by_fd(object.get(), &info, &size) == 0 && info.kernel_btf != 0 &&
        module == name.data())
      return object;
  }
  return {};
}

// Before Linux 6.4 the kernel looks the name up again: in itself, and then in the order of /proc/modules.
std::string_view module_that_kernel_takes(const artifact::Site& site, host::Host& host) {
  static const bool kTellsApart = host::running_kernel_version() >= host::KernelVersion{6, 4, 0};
  const auto* const functions = kTellsApart ? nullptr : host.traceable_functions().value_or(nullptr);
  if (functions == nullptr) return site.target;
  const auto namesakes = std::ranges::equal_range(*functions, site.symbol, {}, &host::KernelSymbol::name);
  if (namesakes.size() < 2) return site.target;
  if (std::ranges::count(namesakes, "", &host::KernelSymbol::module) != 0) return "vmlinux";
  const std::string modules = read_file("/proc/modules").value_or("");
  for (std::string_view line : split(modules, '\n')) {
    const auto found = std::ranges::find(namesakes, take_until(line, ' '), &host::KernelSymbol::module);
    if (found != namesakes.end()) return found->module;
  }
  return site.target;
}

}  // namespace

ModuleTargets::ModuleTargets() {
  libbpf_prog_handler_opts how{
      .sz = sizeof(how), .cookie = reinterpret_cast<long>(this), .prog_prepare_load_fn = prepare};
  for (const artifact::HookTraits& hook : artifact::hooks()) {
    if (!hook.is(artifact::Mechanism::kTrampoline)) continue;
    handlers_.push_back(libbpf_register_prog_handler(hook.section,
                                                     static_cast<bpf_prog_type>(hook.program_type),
                                                     static_cast<bpf_attach_type>(hook.attach_type), &how));
  }
}

ModuleTargets::~ModuleTargets() {
  for (const int handler : handlers_) libbpf_unregister_prog_handler(handler);
}

Result<bool> ModuleTargets::aim(const std::string& program, const artifact::Site& site, host::Host& host) {
  const btf* const types = host.module_btf(site.target);
  const uint32_t function = types != nullptr ? host::find_btf_type(types, site.symbol, BTF_KIND_FUNC) : 0;
  if (function == 0) return false;
  if (const std::string_view taken = module_that_kernel_takes(site, host); taken != site.target) {
    return std::unexpected(Error{
        .message = fmt::format("cannot attach {}: this kernel would trace the function of that name in {}",
                               site.name, taken),
        .help = "Linux 6.4 tells them apart; until then, use a kprobe"});
  }
  const auto [module, is_new] = modules_.try_emplace(site.target);
  if (is_new) module->second = open_module_btf(site.target);
  if (module->second) targets_[program] = {.btf = module->second.get(), .function = function};
  return static_cast<bool>(module->second);
}

int ModuleTargets::prepare(bpf_program* program, bpf_prog_load_opts* how, long self) {
  const auto& targets = reinterpret_cast<const ModuleTargets*>(self)->targets_;
  if (const auto found = targets.find(bpf_program__name(program)); found != targets.end()) {
    how->attach_btf_obj_fd = static_cast<uint32_t>(found->second.btf);
    how->attach_btf_id = found->second.function;
  }
  return 0;
}

}  // namespace sonde::runtime

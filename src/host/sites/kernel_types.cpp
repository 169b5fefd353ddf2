#include "host/sites/kernel_types.h"

#include <bpf/btf.h>

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "host/kernel/btf.h"

namespace sonde::sites {
namespace {

void add_matching(std::string_view module, const btf* types, uint32_t kind, std::string_view names,
                  std::vector<KernelType>& found) {
  std::vector<KernelType> own;
  host::for_each_btf_type(types, kind, [&](uint32_t id, std::string_view name) {
    if (!name.empty() && wildcard_match(names, name)) own.push_back({module, types, id, name});
  });
  std::ranges::sort(own, [](const KernelType& a, const KernelType& b) {
    return a.name != b.name ? a.name < b.name : a.id < b.id;
  });
  found.insert(found.end(), own.begin(), std::ranges::unique(own, {}, &KernelType::name).begin());
}

}  // namespace

Outcome<std::vector<KernelType>> find_kernel_types(std::string_view modules, uint32_t kind,
                                                   std::string_view names, host::Host& host) {
  std::vector<KernelType> found;
  const btf* vmlinux = TRY(host.kernel_btf());
  if (wildcard_match(modules, kVmlinux)) add_matching(kVmlinux, vmlinux, kind, names, found);
  for (const std::string& module : host.btf_modules()) {
    if (!found.empty() && !has_wildcard(names)) break;
    const btf* types = wildcard_match(modules, module) ? host.module_btf(module) : nullptr;
    if (types != nullptr) add_matching(module, types, kind, names, found);
  }
  if (modules != kVmlinux && !has_wildcard(modules) && host.module_btf(modules) == nullptr) {
    const std::string help = did_you_mean(modules, host.btf_modules());
    return missing(fmt::format("the module '{}' is not loaded, or has no BTF", modules),
                   help.empty() ? fmt::format("load it with: modprobe {}", modules) : help);
  }
  return found;
}

std::string suggest_kernel_name(uint32_t kind, std::string_view prefix, std::string_view name,
                                host::Host& host) {
  std::vector<std::string> names;
  const auto all = find_kernel_types("*", kind, fmt::format("{}*", prefix), host);
  for (const KernelType& type : all.value_or(std::vector<KernelType>{}))
    names.emplace_back(type.name.substr(prefix.size()));
  return did_you_mean(name, names);
}

}  // namespace sonde::sites

#include <bpf/btf.h>

#include <algorithm>
#include "base/text.h"
#include "host/sites/kernel_types.h"
#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

Outcome<Matches> match_iterator(std::span<const std::string> parts, const Environment& env) {
  std::string pin = parts.size() == 2 ? parts[1] : "";
  if (!pin.empty() && !pin.starts_with('/')) pin = "/sys/fs/bpf/" + pin;
  TRY(env.require(host::Feature::kIterators));
  Matches matches;
  for (const KernelType& type :
       TRY(find_kernel_types(kVmlinux, BTF_KIND_STRUCT, std::string(kIteratorPrefix) + parts[0], env.host))) {
    const std::string name(type.name.substr(kIteratorPrefix.size()));
    // These walk one given map or cgroup, which a script cannot name. The last kind only annotates a type.
    if (std::ranges::count(split("bpf_map_elem bpf_sk_storage_map sockmap cgroup", ' '), name) != 0 ||
        name.contains("__safe_")) {
      if (has_wildcard(parts[0])) continue;
      return missing(fmt::format("the iterator '{}' cannot be used in a script", name),
                     "sonde -l 'iter:*' lists those that can");
    }
    matches.push_back(
        {.hook = artifact::Hook::kIterator, .site = {.name = "iter:" + name, .target = pin, .symbol = name}});
  }
  if (!matches.empty()) return matches;
  const std::string help = suggest_kernel_name(BTF_KIND_STRUCT, kIteratorPrefix, parts[0], env.host);
  return missing(fmt::format("this kernel has no iterator '{}'", parts[0]),
                 help.empty() ? "sonde -l 'iter:*' lists them" : help);
}

}  // namespace

const Family kIterator{
    .name = "iter",
    .aliases = "it",
    .summary =
        "Once for each object of a kind in the kernel, which is in `ctx`. It must be alone in its script.",
    .usage = "iter:task, or iter:task:PIN to pin it",
    .search = "{}",
    .min_parts = 1,
    .max_parts = 2,
    .match = match_iterator};

}  // namespace sonde::sites

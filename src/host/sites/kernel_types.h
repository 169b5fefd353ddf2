#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/sites/matcher.h"

// Finding names in BTF, for fentry, rawtracepoint and iter.
namespace sonde::sites {

// Each iterator has a struct of this name as its context.
inline constexpr std::string_view kIteratorPrefix = "bpf_iter__";
using host::kVmlinux;

// A type of vmlinux or of a module.
struct KernelType {
  std::string_view module;  // kVmlinux too
  const btf* types = nullptr;
  uint32_t id = 0;
  std::string_view name;

  [[nodiscard]] std::string target() const { return std::string(module == kVmlinux ? "" : module); }
};

// The types of a BTF_KIND_* whose names match, in the modules that match, sorted by name in each. A
// name without wildcards is looked for only until a module has it.
Outcome<std::vector<KernelType>> find_kernel_types(std::string_view modules, uint32_t kind,
                                                   std::string_view names, host::Host& host);

// The nearest name of that kind that starts with `prefix`, without it.
std::string suggest_kernel_name(uint32_t kind, std::string_view prefix, std::string_view name,
                                host::Host& host);

}  // namespace sonde::sites

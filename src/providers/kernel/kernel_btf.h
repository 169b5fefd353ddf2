#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "providers/family.h"

// What the families that BTF describes have in common: fentry, rawtracepoint and iter.

namespace sonde::providers {

inline constexpr std::string_view kVmlinux = "vmlinux";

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

// Sets `args`, and argN, for a hook whose context is an array of words. Returns how many there are.
uint32_t describe_words(const types::Function& function, const Environment& env, Context& context);
Place word_place(uint32_t word, types::Type type);

// As C writes them, typedefs kept: "const char *", and "struct sock * sk" for each parameter.
std::string spell_btf_type(const btf* types, uint32_t id);
std::vector<std::string> spell_parameters(const KernelType& function);

}  // namespace sonde::providers

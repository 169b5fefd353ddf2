#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sonde::host {

struct KernelSymbol {
  uint64_t address = 0;  // 0 when the kernel hides addresses from this process
  std::string_view name;
  std::string_view module;  // empty for vmlinux
  bool is_function = true;
};

// Both refer into `text`, which is in the form of /proc/kallsyms or of available_filter_functions.
std::vector<KernelSymbol> parse_kallsyms(std::string_view text);       // sorted by address
std::vector<KernelSymbol> parse_function_list(std::string_view text);  // sorted by name, each once

// Also drops the repeats of a name within one module.
void sort_by_name(std::vector<KernelSymbol>& symbols);

}  // namespace sonde::host

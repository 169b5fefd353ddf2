#pragma once

#include <cstdint>
#include <optional>
#include <string>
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

// The symbols of /proc/kallsyms at one moment.
class Kallsyms {
 public:
  struct Match {
    const KernelSymbol* symbol = nullptr;
    uint64_t size = 0;  // the distance to the next symbol, or 0 for the last
  };

  Kallsyms();  // reads the running kernel's; empty if it cannot
  explicit Kallsyms(std::string text);
  Kallsyms(const Kallsyms&) = delete;
  Kallsyms& operator=(const Kallsyms&) = delete;

  [[nodiscard]] const std::vector<KernelSymbol>& symbols() const { return symbols_; }  // sorted by address
  // The symbol that covers an address. Of aliases it is the first, which the kernel's own stack traces show.
  [[nodiscard]] std::optional<Match> find(uint64_t address) const;

 private:
  std::string text_;
  std::vector<KernelSymbol> symbols_;
};

}  // namespace sonde::host

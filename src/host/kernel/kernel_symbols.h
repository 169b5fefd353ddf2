#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::host {

// What a script calls the kernel itself, where it could name a module.
inline constexpr std::string_view kVmlinux = "vmlinux";

struct KernelSymbol {
  uint64_t address = 0;  // 0 when the kernel hides addresses from this process
  std::string_view name;
  std::string_view module;  // empty for vmlinux
  bool is_function = true;
  uint32_t copies = 1;  // see sort_by_name()

  [[nodiscard]] std::string_view home() const { return module.empty() ? kVmlinux : module; }
  // An empty `wanted` stands for any module, and for vmlinux.
  [[nodiscard]] bool is_in(std::string_view wanted) const { return wanted.empty() || wanted == home(); }
};

// Both refer into `text`, which is in the form of /proc/kallsyms or of available_filter_functions.
std::vector<KernelSymbol> parse_kallsyms(std::string_view text);       // sorted by address
std::vector<KernelSymbol> parse_function_list(std::string_view text);  // sorted by name, each once

// Of the symbols that share a name within one module it keeps one, whose `copies` says how many there were.
void sort_by_name(std::vector<KernelSymbol>& symbols);
// How many of such a list have that name, in a module as KernelSymbol::is_in() takes it.
uint32_t count_named(const std::vector<KernelSymbol>& sorted, std::string_view module, std::string_view name);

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

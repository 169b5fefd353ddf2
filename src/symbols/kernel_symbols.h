#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/symbolizer.h"

namespace sonde::symbols {

// The text of /proc/kallsyms, searched in place. bcc's reader is not used here because it refuses all
// but user 0, whatever their capabilities.
class KernelSymbols {
 public:
  explicit KernelSymbols(std::string kallsyms);
  [[nodiscard]] Symbol find(uint64_t address) const;

 private:
  struct Entry {
    uint64_t start;
    std::string_view rest;  // "T name\t[module]"
  };

  std::string text_;
  std::vector<Entry> entries_;
};

}  // namespace sonde::symbols

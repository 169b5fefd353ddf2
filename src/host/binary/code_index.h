#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "host/binary/dwarf_entries.h"

namespace sonde::host {

// Finds the entries of DWARF that cover a link-time address. It reads a unit only when an address is in it.
class CodeIndex {
 public:
  explicit CodeIndex(Dwarf* dwarf) : dwarf_(dwarf) {}

  [[nodiscard]] Dwarf* dwarf() const { return dwarf_; }
  std::optional<CompileUnit> unit_at(uint64_t address);
  // The function that was compiled there, whatever has been inlined into it.
  std::optional<Dwarf_Die> function_at(uint64_t address);
  // That function, and then the blocks and inlined copies around the address, outermost first.
  std::vector<Dwarf_Die> scopes_at(uint64_t address);

 private:
  template <typename T>
  using ByStart = std::map<uint64_t, std::pair<uint64_t, T>>;  // with the end of each range

  Dwarf* dwarf_;
  std::optional<ByStart<CompileUnit>> units_;
  std::unordered_map<const void*, ByStart<Dwarf_Die>> functions_;  // of each unit that was needed
};

}  // namespace sonde::host

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/binary/binary.h"

namespace sonde::symbols {

// Named ranges of addresses.
class SymbolTable {
 public:
  struct Match {
    std::string_view name;  // lives as long as the table
    uint64_t offset = 0;
  };

  // Copies the names, since their file may change. A symbol of size 0 covers its own address alone.
  explicit SymbolTable(std::vector<host::Binary::Symbol> symbols = {});
  // The innermost symbol that covers the address.
  std::optional<Match> find(uint64_t address, bool demangles);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Entry {
    uint64_t start;
    uint64_t end;
    uint32_t name;   // offset in names_
    uint32_t outer;  // the index of the last earlier entry that ends later, or kNone
  };

  // Among the first `count` entries; kNone if there is none.
  [[nodiscard]] uint32_t last_ending_after(uint64_t address, size_t count) const;
  [[nodiscard]] const char* name_of(const Entry& entry) const { return &names_[entry.name]; }
  std::string_view demangled(const Entry& entry);

  std::vector<Entry> entries_;
  std::string names_;
  std::unordered_map<uint32_t, std::string> demangled_;
};

}  // namespace sonde::symbols

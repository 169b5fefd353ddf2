#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace sonde::symbols {

// Named ranges of addresses.
class SymbolTable {
 public:
  struct Match {
    std::string_view name;  // lives as long as the table
    uint64_t offset = 0;
  };

  // A symbol of size 0 covers its own address alone.
  void add(std::string_view name, uint64_t start, uint64_t size);
  // Between the last add() and the first find(). Of aliases it keeps the plainest: read, not __GI___read.
  void sort();
  std::optional<Match> find(uint64_t address, bool demangles);

 private:
  struct Entry {
    uint64_t start;
    uint32_t size;
    uint32_t name;  // offset in names_
  };

  [[nodiscard]] const char* name_of(const Entry& entry) const { return &names_[entry.name]; }
  std::string_view demangled(const Entry& entry);

  std::vector<Entry> entries_;
  std::string names_;
  std::unordered_map<uint32_t, std::string> demangled_;
};

}  // namespace sonde::symbols

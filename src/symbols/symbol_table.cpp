#include "symbols/symbol_table.h"

#include <algorithm>

#include "host/binary/demangle.h"
#include "host/binary/elf_symbols.h"

namespace sonde::symbols {

SymbolTable::SymbolTable(std::vector<host::Binary::Symbol> symbols) {
  using Symbol = host::Binary::Symbol;
  std::ranges::sort(symbols, [](const Symbol& a, const Symbol& b) {
    return a.address != b.address ? a.address < b.address : host::is_preferred_alias(a, b);
  });
  symbols.erase(std::ranges::unique(symbols, {}, &Symbol::address).begin(), symbols.end());
  entries_.reserve(symbols.size());
  for (const Symbol& symbol : symbols) {
    if (names_.size() >= kNone) break;
    const uint64_t end = symbol.address + std::max<uint64_t>(symbol.size, 1);
    entries_.push_back({.start = symbol.address,
                        .end = end,
                        .name = static_cast<uint32_t>(names_.size()),
                        .outer = last_ending_after(end, entries_.size())});
    names_.append(symbol.name).push_back('\0');
  }
}

uint32_t SymbolTable::last_ending_after(uint64_t address, size_t count) const {
  uint32_t index = count == 0 ? kNone : static_cast<uint32_t>(count - 1);
  while (index != kNone && entries_[index].end <= address) index = entries_[index].outer;
  return index;
}

std::optional<SymbolTable::Match> SymbolTable::find(uint64_t address, bool demangles) {
  const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
  const uint32_t index = last_ending_after(address, next - entries_.begin());
  if (index == kNone) return std::nullopt;
  const Entry& entry = entries_[index];
  return Match{.name = demangles ? demangled(entry) : name_of(entry), .offset = address - entry.start};
}

std::string_view SymbolTable::demangled(const Entry& entry) {
  const auto [slot, is_new] = demangled_.try_emplace(entry.name);
  if (is_new) slot->second = host::demangle(name_of(entry));
  return slot->second;
}

}  // namespace sonde::symbols

#include "symbols/symbol_table.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "host/binary/demangle.h"

namespace sonde::symbols {
namespace {

// How many labels inside a function may hide it from a search.
constexpr int kMostNestedSymbols = 16;

auto plainness(std::string_view name) { return std::tuple(name.find_first_not_of('_'), name.size(), name); }

}  // namespace

void SymbolTable::add(std::string_view name, uint64_t start, uint64_t size) {
  constexpr uint64_t kLimit = std::numeric_limits<uint32_t>::max();
  if (name.empty() || names_.size() > kLimit) return;
  entries_.push_back({.start = start,
                      .size = static_cast<uint32_t>(std::min(size, kLimit)),
                      .name = static_cast<uint32_t>(names_.size())});
  names_.append(name).push_back('\0');
}

void SymbolTable::sort() {
  std::ranges::sort(entries_, [this](const Entry& a, const Entry& b) {
    if (a.start != b.start) return a.start < b.start;
    if (a.size != b.size) return a.size > b.size;
    return plainness(name_of(a)) < plainness(name_of(b));
  });
  const auto aliases = std::ranges::unique(entries_, {}, &Entry::start);
  entries_.erase(aliases.begin(), aliases.end());
}

std::optional<SymbolTable::Match> SymbolTable::find(uint64_t address, bool demangles) {
  auto entry = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
  for (int tries = 0; entry != entries_.begin() && tries < kMostNestedSymbols; ++tries) {
    --entry;
    const uint64_t offset = address - entry->start;
    if (offset < std::max(entry->size, 1U)) {
      return Match{.name = demangles ? demangled(*entry) : name_of(*entry), .offset = offset};
    }
  }
  return std::nullopt;
}

std::string_view SymbolTable::demangled(const Entry& entry) {
  const auto [slot, is_new] = demangled_.try_emplace(entry.name);
  if (is_new) slot->second = host::demangle(name_of(entry));
  return slot->second;
}

}  // namespace sonde::symbols

#include "host/kernel/kernel_symbols.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/file.h"
#include "base/text.h"

namespace sonde::host {
namespace {

// "name" or "name [module]"
KernelSymbol parse_name(std::string_view text) {
  // Several times quicker than find_first_of(), and there are over 100,000 names.
  const auto end = static_cast<size_t>(
      std::ranges::find_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r'; }) - text.begin());
  KernelSymbol symbol{.name = text.substr(0, end)};
  if (end == text.size()) return symbol;
  const std::string_view rest = trim(text.substr(end));
  if (rest.starts_with('[') && rest.ends_with(']')) symbol.module = rest.substr(1, rest.size() - 2);
  return symbol;
}

}  // namespace

std::vector<KernelSymbol> parse_kallsyms(std::string_view text) {
  constexpr size_t kShortLine = 32;
  std::vector<KernelSymbol> symbols;
  symbols.reserve(text.size() / kShortLine);
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    const size_t space = line.find(' ');
    if (space == std::string_view::npos || line.size() < space + 4) continue;
    KernelSymbol symbol = parse_name(line.substr(space + 3));
    symbol.address = to_unsigned(line.substr(0, space), 16).value_or(0);
    symbol.is_function = std::string_view("tTwW").contains(line[space + 1]);
    symbols.push_back(symbol);
  }
  // Only modules come out of order. Aliases keep the order of the text, where the best name is first.
  if (!std::ranges::is_sorted(symbols, {}, &KernelSymbol::address)) {
    std::ranges::sort(symbols, [](const KernelSymbol& a, const KernelSymbol& b) {
      return a.address != b.address ? a.address < b.address : a.name.data() < b.name.data();
    });
  }
  return symbols;
}

std::vector<KernelSymbol> parse_function_list(std::string_view text) {
  std::vector<KernelSymbol> functions;
  for (const std::string_view line : split(text, '\n')) {
    const KernelSymbol function = parse_name(trim(line));
    if (!function.name.empty() && !function.name.starts_with("__ftrace_invalid_address__")) {
      functions.push_back(function);
    }
  }
  sort_by_name(functions);
  return functions;
}

void sort_by_name(std::vector<KernelSymbol>& symbols) {
  const auto key = [](const KernelSymbol& symbol) { return std::tie(symbol.name, symbol.module); };
  std::ranges::sort(symbols, {}, key);
  size_t kept = 0;
  for (const KernelSymbol& symbol : symbols) {
    if (kept != 0 && key(symbols[kept - 1]) == key(symbol)) {
      ++symbols[kept - 1].copies;
    } else {
      symbols[kept++] = symbol;
    }
  }
  symbols.resize(kept);
}

uint32_t count_named(const std::vector<KernelSymbol>& sorted, std::string_view module,
                     std::string_view name) {
  uint32_t count = 0;
  for (const KernelSymbol& each : std::ranges::equal_range(sorted, name, {}, &KernelSymbol::name))
    count += each.is_in(module) ? each.copies : 0;
  return count;
}

Kallsyms::Kallsyms() : Kallsyms(read_file("/proc/kallsyms").value_or("")) {}

Kallsyms::Kallsyms(std::string text) : text_(std::move(text)), symbols_(parse_kallsyms(text_)) {}

std::optional<Kallsyms::Match> Kallsyms::find(uint64_t address) const {
  // kallsyms has no sizes. An address this far past a symbol is in a gap, or in a module loaded since.
  constexpr uint64_t kLargestSymbol = 1 << 20;
  // Below this are the offsets of per-CPU variables, and the zeros that hide addresses.
  constexpr uint64_t kLowestAddress = 1ULL << 63;

  const auto next = std::ranges::upper_bound(symbols_, address, {}, &KernelSymbol::address);
  if (next == symbols_.begin()) return std::nullopt;
  const uint64_t start = std::prev(next)->address;
  if (start < kLowestAddress || address - start >= kLargestSymbol) return std::nullopt;
  return Match{.symbol = &*std::ranges::lower_bound(symbols_, start, {}, &KernelSymbol::address),
               .size = next == symbols_.end() ? 0 : next->address - start};
}

}  // namespace sonde::host

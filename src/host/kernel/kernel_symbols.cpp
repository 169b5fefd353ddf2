#include "host/kernel/kernel_symbols.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace sonde::host {
namespace {

// "name" or "name [module]"
KernelSymbol parse_name(std::string_view text) {
  const size_t end = text.find_first_of(" \t\r");
  KernelSymbol symbol{.name = text.substr(0, end)};
  if (end == std::string_view::npos) return symbol;
  const std::string_view rest = trim(text.substr(end));
  if (rest.starts_with('[') && rest.ends_with(']')) symbol.module = rest.substr(1, rest.size() - 2);
  return symbol;
}

}  // namespace

std::vector<KernelSymbol> parse_kallsyms(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<KernelSymbol> symbols;
  symbols.reserve(lines.size());
  for (const std::string_view line : lines) {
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
  symbols.erase(std::ranges::unique(symbols, {}, key).begin(), symbols.end());
}

}  // namespace sonde::host

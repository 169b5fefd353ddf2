#include "symbols/kernel_symbols.h"

#include <algorithm>
#include <utility>

#include "symbols/text.h"

namespace sonde::symbols {
namespace {

// kallsyms has no sizes. An address this far past a symbol is in a gap, or in a module loaded since.
constexpr uint64_t kLargestSymbol = 1 << 20;
// Below this are the offsets of per-CPU variables, and the zeros that hide addresses.
constexpr uint64_t kLowestAddress = 1ULL << 63;

}  // namespace

KernelSymbols::KernelSymbols(std::string kallsyms) : text_(std::move(kallsyms)) {
  for (std::string_view text = text_; !text.empty();) {
    std::string_view line = take_until(text, '\n');
    const uint64_t start = take_number(line, ' ', 16);
    if (start >= kLowestAddress && line.size() > 2) entries_.push_back({.start = start, .rest = line});
  }
  if (!std::ranges::is_sorted(entries_, {}, &Entry::start)) {
    std::ranges::sort(entries_, {},
                      [](const Entry& entry) { return std::pair(entry.start, entry.rest.data()); });
  }
}

Symbol KernelSymbols::find(uint64_t address) const {
  const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
  if (next == entries_.begin()) return {};
  const uint64_t start = std::prev(next)->start;
  if (address - start >= kLargestSymbol) return {};
  // Of aliases the kernel itself shows the first.
  std::string_view rest = std::ranges::lower_bound(entries_, start, {}, &Entry::start)->rest.substr(2);
  const std::string_view name = take_until(rest, '\t');
  return {.name = name,
          .offset = address - start,
          .module = rest.size() > 2 ? rest.substr(1, rest.size() - 2) : "kernel",
          .size = next == entries_.end() ? 0 : next->start - start};
}

}  // namespace sonde::symbols

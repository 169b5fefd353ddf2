#include "arch/operands.h"

#include "base/text.h"

namespace sonde::arch {

std::optional<Sum> parse_sum(std::string_view text, const SymbolFinder& find) {
  Sum sum;
  while (!text.empty()) {
    const bool is_negative = text[0] == '-';
    if (is_negative || text[0] == '+') text.remove_prefix(1);
    const std::string_view term = text.substr(0, text.find_first_of("+-"));
    text.remove_prefix(term.size());
    if (const auto number = term.starts_with("0x") ? to_unsigned(term.substr(2), 16) : to_unsigned(term)) {
      sum.value += is_negative ? 0 - *number : *number;
      continue;
    }
    const std::optional<uint64_t> symbol = find(term);
    if (!symbol || is_negative || sum.has_symbol) return std::nullopt;
    sum = {.value = sum.value + *symbol, .has_symbol = true};
  }
  return sum;
}

std::vector<std::string> split_operands(std::string_view text) {
  std::vector<std::string> operands;
  for (const std::string_view word : split(text, ' ')) {
    const bool continues = !operands.empty() && operands.back().find_first_of("([") != std::string::npos &&
                           operands.back().find_first_of(")]") == std::string::npos;
    (continues ? operands.back() : operands.emplace_back()) += word;
  }
  return operands;
}

}  // namespace sonde::arch

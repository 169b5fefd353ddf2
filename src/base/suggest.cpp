#include "base/suggest.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <numeric>
#include <vector>

namespace sonde {
namespace {

constexpr size_t kLongestWord = 256;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// No more than the edit distance, and far cheaper: an edit removes at most one letter that the other word
// lacks.
size_t letters_missing(std::string_view word, std::string_view from) {
  constexpr unsigned kCaseBit = 0x20;
  std::array<uint16_t, 128> counts{};
  const auto count_of = [&](char letter) -> uint16_t& { return counts[(letter | kCaseBit) % counts.size()]; };
  for (const char letter : from) ++count_of(letter);
  size_t missing = 0;
  for (const char letter : word) count_of(letter) == 0 ? ++missing : --count_of(letter);
  return missing;
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = previous[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
    std::swap(before, previous);
    std::swap(previous, row);
  }
  return previous[b.size()];
}

}  // namespace

std::string nearest(std::string_view word, std::span<const std::string> candidates) {
  if (word.size() > kLongestWord) return {};
  size_t best = std::max<size_t>(word.size() / 3, 1) + 1;
  std::string_view found;
  for (const std::string& candidate : candidates) {
    const size_t gap = std::max(candidate.size(), word.size()) - std::min(candidate.size(), word.size());
    if (gap >= best || candidate == word || letters_missing(word, candidate) >= best) continue;
    if (const size_t distance = edit_distance(word, candidate); distance < best && distance < word.size()) {
      best = distance;
      found = candidate;
    }
  }
  return std::string(found);
}

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates) {
  const std::string found = nearest(word, candidates);
  return found.empty() ? found : "did you mean '" + found + "'?";
}

}  // namespace sonde

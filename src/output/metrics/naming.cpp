#include "output/metrics/naming.h"

#include <algorithm>
#include <array>
#include <vector>

namespace sonde::output {

namespace {

struct Synonym {
  std::string_view word;
  std::string_view replacement;
};

// `promtool check metrics` objects to these words in a name: abbreviations, types, and units that are
// not the base ones.
constexpr std::array<Synonym, 8> kSynonyms{{{"ns", "nanos"},
                                            {"nanoseconds", "nanos"},
                                            {"us", "micros"},
                                            {"microseconds", "micros"},
                                            {"ms", "millis"},
                                            {"milliseconds", "millis"},
                                            {"sec", "secs"},
                                            {"bits", "bitcount"}}};
constexpr std::string_view kReservedWords =
    " s b kb mb gb tb pb m h d counter gauge histogram summary minutes hours days weeks kilobytes megabytes "
    "gigabytes terabytes kibibytes mebibytes gibibytes kilobits megabits gigabits ";
// These end the series of counters, histograms and summaries.
constexpr std::string_view kReservedEndings = " total count sum bucket ";

bool is_among(std::string_view words, const std::string& word) { return words.contains(' ' + word + ' '); }

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  bool after_lower = false;
  for (const char c : name) {
    const bool is_upper = c >= 'A' && c <= 'Z';
    const bool is_lower = c >= 'a' && c <= 'z';
    const bool is_kept = is_upper || is_lower || (c >= '0' && c <= '9');
    if (!is_kept || (is_upper && after_lower)) words.emplace_back();
    if (is_kept) words.back() += is_upper ? static_cast<char>(c - 'A' + 'a') : c;
    after_lower = is_lower;
  }
  std::erase(words, "");
  return words;
}

}  // namespace

std::string MetricNames::unique(const std::string& stem, std::string_view suffix) {
  std::string name = stem + std::string(suffix);
  for (int copy = 2; !taken_.insert(name).second; ++copy) {
    name = stem + '_' + std::to_string(copy) + std::string(suffix);
  }
  return name;
}

std::string MetricNames::metric(std::string_view name, bool is_accumulator) {
  std::vector<std::string> words = words_of(name);
  if (is_accumulator && words.size() > 1 && words.back() == "total") words.pop_back();
  if (words.empty()) words.emplace_back("map");
  if (!is_accumulator && is_among(kReservedEndings, words.back())) words.emplace_back("value");
  std::string stem = "sonde";
  for (const std::string& word : words) {
    const auto* const synonym = std::ranges::find(kSynonyms, word, &Synonym::word);
    stem.append("_").append(synonym != kSynonyms.end() ? synonym->replacement : word);
    if (is_among(kReservedWords, word)) stem += '0';
  }
  return unique(stem, is_accumulator ? "_total" : "");
}

std::string MetricNames::label(std::string_view name) {
  std::string stem;
  for (const std::string& word : words_of(name)) stem.append(stem.empty() ? "" : "_").append(word);
  if (stem.empty() || stem == "le" || stem == "quantile" || stem.front() <= '9') stem.insert(0, "key_");
  return unique(stem, "");
}

}  // namespace sonde::output

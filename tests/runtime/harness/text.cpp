#include "harness/text.h"

#include <glob.h>
#include <gtest/gtest.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>

#include "base/file.h"

namespace sonde::test {
namespace {

PCRE2_SPTR units_of(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::vector<std::vector<std::string>> groups_of_matches(std::string_view text, std::string_view pattern,
                                                        uint32_t options, size_t most) {
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  const std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code(
      pcre2_compile(units_of(pattern), pattern.size(), options, &error, &error_offset, nullptr),
      pcre2_code_free);
  if (!code) {
    ADD_FAILURE() << "bad pattern, at offset " << error_offset << ": " << pattern;
    return {};
  }
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create_from_pattern(code.get(), nullptr), pcre2_match_data_free);
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());

  std::vector<std::vector<std::string>> found;
  for (size_t start = 0; found.size() < most && start <= text.size();
       start = std::max(bounds[1], bounds[0] + 1)) {
    if (pcre2_match(code.get(), units_of(text), text.size(), start, 0, match.get(), nullptr) < 0) break;
    std::vector<std::string>& groups = found.emplace_back();
    for (size_t group = 1; group < pcre2_get_ovector_count(match.get()); ++group) {
      const size_t begin = bounds[2 * group];
      groups.emplace_back(begin == PCRE2_UNSET ? "" : text.substr(begin, bounds[2 * group + 1] - begin));
    }
  }
  return found;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string> shell_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == ' ' && quote == 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && (text[i + 1] == '"' || text[i + 1] == '\\')));
    if (escapes) {
      words.back() += text[++i];
    } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string tidy(std::string_view text) {
  std::string result;
  for (const std::string& line : lines(text)) {
    const size_t last = line.find_last_not_of(" \t\r");
    if (last == std::string::npos) continue;
    if (!result.empty()) result += '\n';
    result.append(line, 0, last + 1);
  }
  return result;
}

std::string contents(const std::string& path) {
  Result<std::string> bytes = read_file(path);
  if (bytes) return *std::move(bytes);
  ADD_FAILURE() << bytes.error().message;
  return "";
}

std::vector<std::string> glob_paths(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

bool matches(std::string_view text, std::string_view pattern) {
  return !groups_of_matches(text, pattern, PCRE2_ANCHORED | PCRE2_ENDANCHORED, 1).empty();
}

bool has_match(std::string_view text, std::string_view pattern) {
  return !groups_of_matches(text, pattern, 0, 1).empty();
}

std::vector<std::vector<std::string>> find_all(std::string_view text, std::string_view pattern) {
  return groups_of_matches(text, pattern, 0, SIZE_MAX);
}

int64_t number_in(std::string_view text, std::string_view pattern) {
  const auto found = groups_of_matches(text, pattern, 0, 1);
  if (!found.empty() && !found[0].empty()) return std::strtoll(found[0][0].c_str(), nullptr, 10);
  ADD_FAILURE() << "nothing matches " << pattern << " in:\n" << text.substr(0, 4000);
  return -1;
}

}  // namespace sonde::test

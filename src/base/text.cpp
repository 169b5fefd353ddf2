#include "base/text.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace sonde {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    if (const std::string_view piece = take_until(text, separator); !piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return upper;
}

std::optional<uint64_t> to_unsigned(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

namespace {

// The star in a Go method such as "main.(*T).Method" is part of its name.
size_t find_star(std::string_view pattern) {
  size_t star = pattern.find('*');
  const auto begins_receiver = [&] {
    const std::string_view next = pattern.substr(star + 1, 1);
    return pattern.substr(0, star).ends_with(".(") && !next.empty() && next != ")" && next != "*";
  };
  while (star != std::string_view::npos && begins_receiver()) star = pattern.find('*', star + 1);
  return star;
}

}  // namespace

bool has_wildcard(std::string_view pattern) { return find_star(pattern) != std::string_view::npos; }

bool wildcard_match(std::string_view pattern, std::string_view text) {
  size_t star = find_star(pattern);
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  // Each piece between two stars is matched as early as possible, which leaves the most text for the rest.
  for (pattern.remove_prefix(star + 1); (star = find_star(pattern)) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const size_t place = text.find(pattern.substr(0, star));
    if (place == std::string_view::npos) return false;
    text.remove_prefix(place + star);
  }
  return text.ends_with(pattern);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view directory_name(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

}  // namespace sonde

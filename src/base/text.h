#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// The pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

// Removes the first piece and its separator from `text`, and gives that piece.
std::string_view take_until(std::string_view& text, char separator);

std::string_view trim(std::string_view text);

// These change ASCII letters only.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// All of `text` as a number.
std::optional<uint64_t> to_unsigned(std::string_view text, int base = 10);

// "a, b, c", or "a, b and 7 more" if there are more than `most`.
std::string comma_separated(const auto& names, size_t most = SIZE_MAX) {
  std::string text;
  size_t count = 0;
  for (const auto& name : names) {
    if (count++ < most) text.append(count == 1 ? "" : ", ").append(name);
  }
  return count > most ? text + " and " + std::to_string(count - most) + " more" : text;
}

// In a pattern, `*` stands for any run of characters, and all else for itself.
bool has_wildcard(std::string_view pattern);
bool wildcard_match(std::string_view pattern, std::string_view text);

std::string_view base_name(std::string_view path);
// "." for a path without a slash, and "/" for a file in the root.
std::string_view directory_name(std::string_view path);

}  // namespace sonde

#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::host {

// The pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
// All of `text` as a number.
std::optional<uint64_t> to_unsigned(std::string_view text, int base = 10);

// In a pattern, `*` stands for any run of characters, and all else for itself.
bool has_wildcard(std::string_view pattern);
bool matches(std::string_view pattern, std::string_view text);

std::string_view base_name(std::string_view path);
std::string_view directory_name(std::string_view path);

// The value at `offset` in `bytes`, if it lies wholly inside.
template <typename T>
std::optional<T> load(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// From `offset` up to a NUL or the end.
std::string_view c_string_at(std::string_view bytes, uint64_t offset);

}  // namespace sonde::host

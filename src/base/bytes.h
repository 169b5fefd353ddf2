#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

// Reading binary data that may be cut short: records, keys and files. Bytes beyond the end read as zero.
namespace sonde {

inline constexpr uint32_t kWord = sizeof(uint64_t);

inline std::string_view slice(std::string_view bytes, size_t offset, size_t size = std::string_view::npos) {
  if (offset >= bytes.size()) return "";
  return {bytes.data() + offset, std::min(size, bytes.size() - offset)};
}

template <typename T>
T read_as(std::string_view bytes, size_t offset = 0) {
  T value{};
  if (offset >= bytes.size()) return value;
  // The first case has a constant size, and so compiles to one load.
  if (sizeof(T) <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
  } else {
    std::memcpy(&value, bytes.data() + offset, bytes.size() - offset);
  }
  return value;
}

// From `offset` up to a NUL or the end.
inline std::string_view c_string_at(std::string_view bytes, size_t offset = 0) {
  bytes = slice(bytes, offset);
  return bytes.substr(0, bytes.find('\0'));
}

// The low `bit_count` bits, from 1 to 64, extended to all 64.
inline uint64_t extend_bits(uint64_t bits, unsigned bit_count, bool is_signed) {
  const unsigned unused = (64 - bit_count) & 63;
  bits <<= unused;
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(bits) >> unused) : bits >> unused;
}

// Takes a number in LEB128 off the front: seven bits in each byte, the lowest first.
inline uint64_t take_varint(std::string_view& bytes, bool is_signed = false) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return extend_bits(value, std::min(shift + 7, 64U), is_signed);
  }
  return value;
}

// Likewise, a value of fixed size.
template <typename T>
T take(std::string_view& bytes) {
  const T value = read_as<T>(bytes);
  bytes = slice(bytes, sizeof(T));
  return value;
}

// As offsetof, for a pointer to the member.
template <typename T, typename Struct>
int64_t member_offset(T Struct::* member) {
  static constexpr Struct kExample{};
  return reinterpret_cast<const char*>(&(kExample.*member)) - reinterpret_cast<const char*>(&kExample);
}

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

// Pointers cross the system call boundary as 64-bit numbers.
inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace sonde

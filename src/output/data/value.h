#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "artifact/layout.h"

// Records and keys may end before their layout does. The bytes that they lack read as zero.
namespace sonde::output {

inline std::string_view slice(std::string_view bytes, size_t offset, size_t size = std::string_view::npos) {
  if (offset >= bytes.size()) return "";
  return {bytes.data() + offset, std::min(size, bytes.size() - offset)};
}

template <typename T>
T load(std::string_view bytes, size_t offset = 0) {
  T value{};
  if (offset + sizeof(T) <= bytes.size()) {
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
  } else if (offset < bytes.size()) {
    std::memcpy(&value, bytes.data() + offset, bytes.size() - offset);
  }
  return value;
}

// The low `bit_count` bits, from 1 to 64, extended to all 64.
inline uint64_t extend_bits(uint64_t bits, unsigned bit_count, bool is_signed) {
  const unsigned unused = (64 - bit_count) & 63;
  bits <<= unused;
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(bits) >> unused) : bits >> unused;
}

inline std::string_view up_to_nul(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

// A value and how to read it.
struct Value {
  const artifact::Layout& layout;
  std::string_view bytes;
  uint8_t bit_offset = 0;
  uint8_t bit_count = 0;

  [[nodiscard]] artifact::Layout::Kind kind() const { return layout.kind; }
  [[nodiscard]] bool is_number() const {
    using enum artifact::Layout::Kind;
    return kind() == kBool || kind() == kInteger || kind() == kPointer || kind() == kEnum;
  }
  [[nodiscard]] bool is_stack() const {
    using enum artifact::Layout::Kind;
    return kind() == kKernelStack || kind() == kUserStack || kind() == kUnwoundStack;
  }
  [[nodiscard]] bool has_parts() const {
    using enum artifact::Layout::Kind;
    return kind() == kArray || kind() == kTuple || kind() == kRecord;
  }

  // Of a number, extended by its own sign.
  [[nodiscard]] uint64_t bits() const {
    if (bit_count == 0) return extend_bits(load<uint64_t>(bytes), layout.size * 8, layout.is_signed);
    const auto window = load<unsigned __int128>(bytes) >> (bit_offset & 63);
    return extend_bits(static_cast<uint64_t>(window), bit_count, layout.is_signed);
  }
  [[nodiscard]] std::string_view string() const { return up_to_nul(slice(bytes, 0, layout.size)); }
  // Of a kBuffer or kTraceRecord. Zeros at its end may be missing: see buffer_size().
  [[nodiscard]] std::string_view buffer() const { return slice(bytes, 8, buffer_size()); }
  [[nodiscard]] size_t buffer_size() const {
    return std::min(load<uint32_t>(bytes), std::max(layout.size, 8U) - 8);
  }

  [[nodiscard]] size_t part_count() const {
    return kind() == artifact::Layout::Kind::kArray && !layout.fields.empty() ? layout.count
                                                                              : layout.fields.size();
  }
  [[nodiscard]] Value part(size_t index) const {
    if (kind() == artifact::Layout::Kind::kArray) {
      const artifact::Layout& element = layout.fields.front().layout;
      return {element, slice(bytes, index * element.size)};
    }
    const artifact::Layout::Field& field = layout.fields[index];
    return {field.layout, slice(bytes, field.offset), field.bit_offset, field.bit_count};
  }
};

// Whether `layout` or any part of it is of that kind.
inline bool holds(const artifact::Layout& layout, artifact::Layout::Kind kind) {
  return layout.kind == kind ||
         std::ranges::any_of(layout.fields, [&](const auto& field) { return holds(field.layout, kind); });
}

inline bool holds_stack(const artifact::Layout& layout) {
  using enum artifact::Layout::Kind;
  return holds(layout, kKernelStack) || holds(layout, kUserStack) || holds(layout, kUnwoundStack);
}

// Calls `visit` for each part of `value` that has no parts itself, in order.
template <typename Visit>
void for_each_leaf(Value value, const Visit& visit) {
  if (!value.has_parts()) {
    visit(value);
    return;
  }
  for (size_t i = 0; i < value.part_count(); ++i) for_each_leaf(value.part(i), visit);
}

}  // namespace sonde::output

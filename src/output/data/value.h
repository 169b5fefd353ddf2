#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <optional>
#include "artifact/layout.h"
#include "artifact/unwind_abi.h"
#include "artifact/value_abi.h"
#include "base/bytes.h"

namespace sonde::output {

// A value and how to read it. Records and keys may end before their layout does: the rest is zeros.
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
    if (bit_count == 0) return extend_bits(read_as<uint64_t>(bytes), layout.size * 8, layout.is_signed);
    const auto window = read_as<unsigned __int128>(bytes) >> (bit_offset & 63);
    return extend_bits(static_cast<uint64_t>(window), bit_count, layout.is_signed);
  }
  [[nodiscard]] double real() const {
    return layout.size == sizeof(float) ? read_as<float>(bytes) : read_as<double>(bytes);
  }

  [[nodiscard]] std::string_view string() const { return c_string_at(slice(bytes, 0, layout.size)); }
  // Of a kBuffer or kTraceRecord. Zeros at its end may be missing: see buffer_size().
  [[nodiscard]] std::string_view buffer() const {
    return slice(bytes, sizeof(abi::BufferHeader), buffer_size());
  }
  [[nodiscard]] size_t buffer_size() const {
    constexpr uint32_t kHeader = sizeof(abi::BufferHeader);
    return std::min(read_as<abi::BufferHeader>(bytes).length, std::max(layout.size, kHeader) - kHeader);
  }

  // Of a kUnwoundStack that stands for a copy of the stack.
  [[nodiscard]] std::optional<uint64_t> sample_id() const {
    if (layout.is_sample_id()) return read_as<uint64_t>(bytes);
    const auto first = read_as<uint64_t>(bytes, sizeof(abi::Image));
    const bool is_copy = kind() == artifact::Layout::Kind::kUnwoundStack && abi::is_sample(first);
    return is_copy ? std::optional(first & ~abi::kTagMask) : std::nullopt;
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

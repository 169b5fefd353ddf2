#include "lower/core/layout.h"

#include <algorithm>
#include <array>
#include <utility>

namespace sonde::lower {
namespace {

using artifact::Layout;

constexpr std::array<std::pair<Kind, Layout::Kind>, 24> kKinds = {{
    {Kind::kBool, Layout::Kind::kBool},
    {Kind::kInteger, Layout::Kind::kInteger},
    {Kind::kEnum, Layout::Kind::kEnum},
    {Kind::kPointer, Layout::Kind::kPointer},
    {Kind::kArray, Layout::Kind::kArray},
    {Kind::kStruct, Layout::Kind::kRecord},
    {Kind::kString, Layout::Kind::kString},
    {Kind::kBuffer, Layout::Kind::kBuffer},
    {Kind::kTuple, Layout::Kind::kTuple},
    {Kind::kRecord, Layout::Kind::kRecord},
    {Kind::kInet, Layout::Kind::kInet},
    {Kind::kMacAddress, Layout::Kind::kMacAddress},
    {Kind::kUsername, Layout::Kind::kUsername},
    {Kind::kTimestamp, Layout::Kind::kTimestamp},
    {Kind::kCgroupPath, Layout::Kind::kCgroupPath},
    {Kind::kKernelSymbol, Layout::Kind::kKernelSymbol},
    {Kind::kUserSymbol, Layout::Kind::kUserSymbol},
    {Kind::kKernelStack, Layout::Kind::kKernelStack},
    {Kind::kUserStack, Layout::Kind::kUserStack},
    {Kind::kUnwoundStack, Layout::Kind::kUnwoundStack},
    {Kind::kTraceRecord, Layout::Kind::kTraceRecord},
    {Kind::kSymbolicField, Layout::Kind::kSymbolicField},
    {Kind::kCallTree, Layout::Kind::kCallTree},
    {Kind::kUnavailable, Layout::Kind::kUnavailable},
}};

Layout bytes_layout(uint32_t size) {
  return {.kind = Layout::Kind::kArray,
          .size = size,
          .count = size,
          .fields = {{.layout = {.kind = Layout::Kind::kInteger, .size = 1}}}};
}

}  // namespace

Layout layout_of(const Unit& unit, Type type) {
  const auto* const kind = std::ranges::find(kKinds, type->kind, &std::pair<Kind, Layout::Kind>::first);
  if (!type->is_complete) return {.kind = Layout::Kind::kUnavailable};
  // 128-bit integers inside a struct.
  if (kind == kKinds.end() || (type->is_integer() && type->size > 8)) return bytes_layout(type->size);
  Layout layout{.kind = kind->second, .size = type->size, .is_signed = type->is_signed};
  layout.stack_mode = type->stack_mode;
  if (type->is_float) {
    layout.kind = Layout::Kind::kFloat;
  } else if (type->is_optional()) {
    layout.kind = Layout::Kind::kOptional;
  } else if (type->is_variant) {
    layout.kind = Layout::Kind::kVariant;
    layout.enumerators = type->enumerators;
  } else if (type->is(Kind::kStruct) && type->name.starts_with("struct (")) {
    layout.kind = Layout::Kind::kTuple;  // of Rust
  } else if (type->is(Kind::kEnum)) {
    layout.enumerators = type->enumerators;
    if (unit.settings.options.portable && type->origin == types::Origin::kKernel) layout.name = type->name;
  } else if (type->is(Kind::kString)) {
    layout.size = type->count;
    layout.marks_cut = type->count >= unit.settings.config.max_strlen;
  } else if (type->is(Kind::kMacAddress)) {
    layout.size = 6;
  } else if (type->is(Kind::kArray) && type->is_text) {
    layout.kind = Layout::Kind::kString;
  } else if (type->is(Kind::kArray)) {
    layout.count = type->count;
    layout.fields.push_back({.layout = layout_of(unit, type->element)});
  }
  for (const types::Field& field : type->fields()) {
    // A copy of an object lacks the table that leads to its virtual bases.
    if (!field.indirections.empty()) {
      layout.fields.push_back({.name = field.name, .layout = {.kind = Layout::Kind::kUnavailable}});
      continue;
    }
    layout.fields.push_back({.name = field.name,
                             .offset = field.offset,
                             .bit_offset = field.bit_offset,
                             .bit_count = field.bit_count,
                             .layout = layout_of(unit, field.type)});
  }
  return layout;
}

Layout stored_layout_of(const Unit& unit, Type type) {
  Layout layout = layout_of(unit, type);
  if ((type->is(Kind::kInteger) && !type->is_float) || type->is(Kind::kEnum)) layout.size = 8;
  return layout;
}

}  // namespace sonde::lower

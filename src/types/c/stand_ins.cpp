#include "types/c/stand_ins.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonde::types {
namespace {

// BTF does not record alignment. A struct that breaks its members' alignment must be packed.
uint32_t alignment_of(Type type) {
  if (type->is(Kind::kArray)) return alignment_of(type->element);
  if (!type->is(Kind::kStruct)) return std::max(type->size, 1U);
  uint32_t widest = 1;
  for (const Field& field : type->fields()) {
    const uint32_t alignment = alignment_of(field.type);
    if (field.bit_count == 0 && field.offset % alignment != 0) return 1;
    widest = std::max(widest, alignment);
  }
  return type->size % widest == 0 ? widest : 1;
}

std::string integer_spelling(Type type) {
  if (type->is(Kind::kBool)) return "_Bool";
  const std::string sign = type->is_signed ? "signed " : "unsigned ";
  if (type->size <= 2) return sign + (type->size == 1 ? "char" : "short");
  return sign + (type->size == 4 ? "int" : "long");
}

std::string opaque_body(Type type) {
  return fmt::format("{{ char bytes[{}]; }} __attribute__((aligned({})))", type->size, alignment_of(type));
}

}  // namespace

std::string declare_stand_in(std::string_view name, Type type) {
  if (name.starts_with("enum ")) return fmt::format("{} : {};\n", name, integer_spelling(type));
  if (name.contains(' ')) return fmt::format("{} {};\n", name, opaque_body(type));
  if (type->is_integer()) return fmt::format("typedef {} {};\n", integer_spelling(type), name);
  if (type->is(Kind::kPointer)) return fmt::format("typedef void *{};\n", name);
  return fmt::format("typedef struct {} {};\n", opaque_body(type), name);
}

std::string declare_constant(std::string_view name, int64_t value) {
  return fmt::format("enum {{ {} = {} }};\n", name, value);
}

}  // namespace sonde::types

#pragma once

#include <fmt/core.h>

#include <string>

#include "types/type.h"

namespace sonde::types {

// "name@offset[.bit:width] type; ..."
inline std::string layout_text(Type type) {
  if (type == nullptr) return "none";
  std::string text;
  for (const Field& field : type->fields()) {
    const std::string bits =
        field.bit_count == 0 ? "" : fmt::format(".{}:{}", field.bit_offset, field.bit_count);
    text += fmt::format("{}{}@{}{} {}", text.empty() ? "" : "; ", field.name, field.offset, bits,
                        describe(field.type));
  }
  return text;
}

}  // namespace sonde::types

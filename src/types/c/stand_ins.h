#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "types/type.h"

// Clang needs no more of a kernel type than its size and alignment, so it is given a stand-in that has
// just those. ClangImporter puts the real type back, and nothing that the type refers to is dragged in.
namespace sonde::types {

inline constexpr const char* kStandInFile = "/sonde/kernel-types.h";

// `name` is "struct X", "union X", "enum X" or that of a typedef.
std::string declare_stand_in(std::string_view name, Type type);
std::string declare_constant(std::string_view name, int64_t value);

}  // namespace sonde::types

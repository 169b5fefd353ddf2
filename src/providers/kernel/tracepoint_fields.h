#pragma once

#include <string>

#include "providers/family.h"

namespace sonde::providers {

// A field with its type. Integers and strings need no BTF, unlike enums, structs and pointers to them.
Argument field_argument(const host::TracepointFormat::Field& field, bool is_syscall, const Environment& env);

// As the format file has it: "char comm[16]".
std::string field_declaration(const host::TracepointFormat::Field& field);

}  // namespace sonde::providers

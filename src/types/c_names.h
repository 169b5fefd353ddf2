#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "types/type.h"

// What C means on 64-bit Linux, whichever format describes it.
namespace sonde::types {

// "unsigned long", "u32", "uint64_t", "size_t": names that mean the same everywhere. Null for others.
Type fixed_c_type(TypeTable& table, std::string_view name);
// "pid_t", "dev_t": the kernel's common typedefs, which a program may define otherwise. Null for others.
Type common_kernel_typedef(TypeTable& table, std::string_view name);
std::vector<std::string> built_in_c_names();

// A float becomes an integer that holds its bits, and a number wider than a register an array of bytes.
Type c_number(TypeTable& table, uint32_t bytes, bool is_signed);

// Adds a member, or the members of an anonymous one. `bit_count` is zero unless it is a bitfield.
void add_member(std::vector<Field>& fields, std::string_view name, Type type, uint64_t bit_position,
                uint32_t bit_count);

}  // namespace sonde::types

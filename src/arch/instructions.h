#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::arch {

// The bytes of each instruction of `code`, as far as it can be decoded. The disassembler is loaded by the
// first call; without it there are none.
std::vector<std::string_view> decode_instructions(std::string_view code, bool is_32_bit);

struct TakenAddress {
  uint64_t address = 0;
  bool is_absolute = false;  // written as a number, which need not be an address at all
};

// What the instruction at `address` puts into a register, if it is one that compilers take addresses with.
std::optional<TakenAddress> address_taken(std::string_view instruction, uint64_t address);

}  // namespace sonde::arch

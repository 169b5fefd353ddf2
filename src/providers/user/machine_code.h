#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "host/binary/binary.h"

namespace sonde::providers {

// The bytes of each x86 instruction of `code`, as far as it can be decoded. The disassembler is loaded
// by the first call; without it there are none.
std::vector<std::string_view> decode_instructions(std::string_view code, bool is_32_bit);

// The functions whose addresses the resolver of an IFUNC takes: those that it chooses among.
std::vector<uint64_t> ifunc_candidates(const host::Binary& binary, const host::Binary::Symbol& resolver);

}  // namespace sonde::providers

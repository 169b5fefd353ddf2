#pragma once

#include <vector>

#include "providers/provider.h"

namespace sonde::providers {

// Where the System V ABI has each parameter at a function's first instruction.
std::vector<Argument> place_parameters(const types::Function& function, bool is_32_bit, types::Table& table);

// `size` bytes at `offset` among the arguments that are on the stack at that instruction.
Place stack_place(uint32_t offset, uint32_t size, bool is_32_bit);

}  // namespace sonde::providers

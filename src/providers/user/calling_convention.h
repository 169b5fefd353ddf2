#pragma once

#include <elfutils/libdw.h>

#include "providers/provider.h"

namespace sonde::providers {

// Hands out registers and stack slots as the System V ABI does, for a function's first instruction.
class CallingConvention {
 public:
  CallingConvention(Dwarf_Die function, bool is_32_bit);

  // The next parameter, without its name.
  Argument next(Dwarf_Die parameter, types::Type type);

 private:
  Place take_stack(uint32_t size, bool is_aligned);

  bool is_32_bit_;
  uint32_t integers_ = 0;
  uint32_t vectors_ = 0;
  uint32_t stack_ = 0;
};

// `size` bytes at `offset` among the arguments that are on the stack at that instruction.
Place stack_place(uint32_t offset, uint32_t size, bool is_32_bit);

}  // namespace sonde::providers

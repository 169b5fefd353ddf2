#pragma once

#include <elfutils/libdw.h>

#include "arch/calling_convention.h"
#include "providers/provider.h"

namespace sonde::providers {

// Where the parameters that DWARF describes are at a function's first instruction.
class CallingConvention {
 public:
  CallingConvention(Dwarf_Die function, bool is_32_bit, types::Space space);

  // The next parameter, without its name.
  Argument next(Dwarf_Die parameter, types::Type type);

 private:
  arch::CallingConvention convention_;
  types::Space space_;
};

// Where the result is when the function has returned.
Pieces result_pieces(Dwarf_Die function, types::Type type);

// Moves argN to where a 32-bit program has its arguments.
void place_words_of_32_bits(std::vector<Argument>& arguments);

}  // namespace sonde::providers

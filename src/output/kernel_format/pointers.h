#pragma once

#include <cstdint>
#include <string_view>

#include "output/data/names.h"
#include "output/print/buffer.h"

namespace sonde::output::trace {

// The argument of one of the kernel's %p conversions.
struct Pointer {
  std::string_view form;  // what follows the p, such as "I6c"
  uint64_t address = 0;
  std::string_view memory;  // what it points to, if that is in the record
  uint32_t width = 0;
};

void put_pointer(Buffer& out, const Pointer& pointer, Names& names);

}  // namespace sonde::output::trace

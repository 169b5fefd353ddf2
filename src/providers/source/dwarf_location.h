#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "host/binary/call_frames.h"
#include "providers/formula.h"

namespace sonde::providers {

// An instruction at which variables are sought.
struct CodePoint {
  uint64_t address = 0;
  Dwarf_Die function{};            // that was compiled there
  bool is_function_entry = false;  // so the registers are still as the caller left them
  bool wants_first_value =
      false;                 // of those that a variable has in turn there, as a parameter's at its entry
  bool knows_entry = false;  // the registers that the function was called with can be kept for it
  std::optional<uint64_t> static_bias;  // what to add to a link-time address, besides the instruction pointer
  std::function<std::optional<host::CallFrames::Base>()> frame;
};

// Where the `size` bytes of a variable are, by its location or its constant value. What the compiler has not
// kept, or has put where a probe cannot reach, is missing.
Pieces locate_variable(Dwarf_Die variable, uint32_t size, const CodePoint& point);

// The stack pointer before the call.
std::optional<Formula> frame_address(const CodePoint& point);

// Whether it has one location for all its life. That is only meant to hold once it has been given a value.
bool has_one_location(Dwarf_Die variable);

}  // namespace sonde::providers

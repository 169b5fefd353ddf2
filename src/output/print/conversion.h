#pragma once

#include <cstdint>

#include "base/format_spec.h"
#include "output/print/buffer.h"

namespace sonde::output {

// The flags, width and precision of one printf conversion, with any `*` filled in.
struct Padding {
  uint32_t width = 0;
  int32_t precision = -1;
  bool left = false;
  bool zero = false;
  bool plus = false;
  bool space = false;
  bool alternate = false;

  // As C takes the arguments of `*`, but never so large that traced data could exhaust memory.
  void set_width(int64_t argument);
  void set_precision(int64_t argument);
};

// Any `*` is left for the caller to fill in.
Padding padding_of(const FormatPiece& piece);

// As C's %d, %u, %o, %x or %X. `bits` is already cut to the conversion's length and extended again.
void put_converted(Buffer& out, uint64_t bits, FormatPiece::Conversion conversion, const Padding& padding);

// As C's %e, %f or %g, which `letter` says.
void put_real(Buffer& out, double number, char letter, const Padding& padding);

}  // namespace sonde::output

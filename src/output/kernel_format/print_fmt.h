#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/format_spec.h"
#include "host/kernel/tracepoint_format.h"
#include "output/data/names.h"
#include "output/kernel_format/integer.h"

// The `print fmt` of a tracepoint is a list of C expressions: a format for printf, and its arguments.
// libtraceevent's tree is not used, because it has the wrong precedence: 3 * (1 + 2) is 5 there.
namespace sonde::output::trace {

using Field = host::TracepointFormat::Field;

// A row of the table in __print_flags or __print_symbolic.
struct Name {
  uint64_t value;
  std::string text;
};

struct Expression {
  enum class Kind : uint8_t {
    kConstant,     // `value`, which %s shows as `text`
    kString,       // `text`
    kField,        // `field`, which is null if the event has none of that name
    kCast,         // {0} as the type named `text`
    kBinary,       // {0} `op` {1}
    kConditional,  // {0} ? {1} : {2}, or {0} ?: {1}
    kElement,      // {0}[{1}]
    kBraces,       // a row of a table, before it becomes one of `names`
    kLength,       // the bytes in the dynamic array `field`
    kSwap,         // {0} with its `value` bytes reversed
    kFlags,        // the `names` of the bits of {0}, with {1} between them
    kSymbolic,     // the one of `names` that equals {0}
    kHex,          // {1} bytes of {0}, with `text` between them
    kArray,        // {1} elements of {0}, of {2} bytes each
    kBitmap,       // the bits of `field`
  };

  Kind kind = Kind::kConstant;
  std::string text;
  Integer value;
  const Field* field = nullptr;
  const Operator* op = nullptr;
  std::vector<Name> names;
  std::vector<Expression> operands;  // {0}, {1} and {2} above
};

struct PrintFmt {
  std::vector<FormatPiece> pieces;  // none if it has statements or calls the kernel's code
  std::vector<Expression> arguments;
};

// The result points into `format`.
PrintFmt parse_print_fmt(const host::TracepointFormat& format, Names& names);

}  // namespace sonde::output::trace

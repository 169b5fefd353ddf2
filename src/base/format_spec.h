#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sonde {

// Literal text of a printf format, and the conversion that follows it. Sema checks these, and output
// renders them.
struct FormatPiece {
  enum class Conversion : uint8_t {
    kNone,  // only in the last piece
    kSigned,
    kUnsigned,
    kOctal,
    kHex,
    kUpperHex,
    kChar,
    kPointer,
    kString,
    kBuffer,         // %r
    kBufferEscaped,  // %rx
    kBufferSpaced,   // %rh
    kGfpFlags,       // %gr
    kFloat,          // %e, %f or %g, as `spelling` ends
  };

  std::string text;      // each %% is already a single %
  std::string spelling;  // of the conversion, such as "%-8s"
  Conversion conversion = Conversion::kNone;
  uint8_t length = 0;  // bytes that hh, h, l, ll, z, j or t ask for; 0 without one
  bool left = false;
  bool zero = false;
  bool plus = false;
  bool space = false;
  bool alternate = false;
  bool width_from_argument = false;
  bool precision_from_argument = false;
  uint32_t width = 0;
  std::optional<uint32_t> precision;
};

// The largest width or precision. Output holds one that comes from an argument to the same bound.
inline constexpr uint32_t kMaxFormatWidth = 65535;

// The kernel's formats also have the length L, and letters after %p that become part of the spelling: %pI4.
enum class FormatDialect : bool { kScript, kKernel };

// The last piece is always there, and has no conversion.
Result<std::vector<FormatPiece>> parse_format(std::string_view format,
                                              FormatDialect dialect = FormatDialect::kScript);

}  // namespace sonde

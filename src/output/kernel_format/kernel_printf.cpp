#include "output/kernel_format/kernel_printf.h"

#include <algorithm>

#include "base/bytes.h"
#include "output/kernel_format/pointers.h"
#include "output/print/conversion.h"
#include "output/print/text.h"

namespace sonde::output::trace {

namespace {

using Conversion = FormatPiece::Conversion;

void put_integer(Buffer& out, const FormatPiece& piece, Padding padding, uint64_t bits) {
  bits =
      extend_bits(bits, piece.length == 0 ? 32 : piece.length * 8, piece.conversion == Conversion::kSigned);
  // Unlike C, the kernel writes zero as 0 under a precision of zero, and as 0x0 under %#x.
  if (padding.precision == 0) padding.precision = 1;
  const bool is_hex = piece.conversion == Conversion::kHex || piece.conversion == Conversion::kUpperHex;
  if (bits != 0 || !padding.alternate || !is_hex) return put_converted(out, bits, piece.conversion, padding);
  const int64_t digits = padding.zero && !padding.left ? std::max(padding.width, 3U) - 2 : 1;
  out.put(piece.conversion == Conversion::kHex ? "0x" : "0X");
  out.fill('0', std::max<int64_t>(digits, padding.precision));
}

}  // namespace

void kernel_printf(Buffer& out, const PrintFmt& print_fmt, const Evaluator& evaluator, Names& names) {
  static const Expression missing;
  auto next = print_fmt.arguments.begin();
  const auto argument = [&]() -> const Expression& {
    return next != print_fmt.arguments.end() ? *next++ : missing;
  };
  const auto count = [&] { return static_cast<int32_t>(evaluator.number(argument()).bits); };
  for (const FormatPiece& piece : print_fmt.pieces) {
    out.put(piece.text);
    if (piece.conversion == Conversion::kNone) continue;
    Padding padding = padding_of(piece);
    if (piece.width_from_argument) padding.set_width(count());
    if (piece.precision_from_argument) padding.set_precision(count());
    const Expression& value = argument();
    const size_t start = out.size();
    if (piece.conversion == Conversion::kString) {
      evaluator.put_text(out, value);
      if (padding.precision >= 0) out.truncate(std::min(out.size(), start + padding.precision));
    } else if (piece.conversion == Conversion::kChar) {
      out.put(static_cast<char>(evaluator.number(value).bits));
    } else if (piece.conversion == Conversion::kPointer) {
      const std::string_view form = slice(piece.spelling, piece.spelling.find('p') + 1);
      put_pointer(out, {form, evaluator.number(value).bits, evaluator.memory(value), padding.width}, names);
      if (form.starts_with('h') || form.starts_with('b')) padding.width = 0;  // the width was their length
    } else {
      put_integer(out, piece, padding, evaluator.number(value).bits);
    }
    pad(out, start, padding.width, padding.left);
  }
}

}  // namespace sonde::output::trace

#include "output/print/event_printer.h"

#include "output/print/clock.h"
#include "output/print/text.h"

namespace sonde::output {

namespace {

using artifact::Action;
using Conversion = FormatPiece::Conversion;

// Symbols and the like hold the number that they stand for in their last word.
uint64_t number_of(const Value& value) {
  if (value.is_number() || value.kind() == artifact::Layout::Kind::kFloat) return value.bits();
  return read_as<uint64_t>(value.bytes, std::max(value.layout.size, 8U) - 8);
}

bool gives_digits(Conversion conversion) {
  using enum FormatPiece::Conversion;
  return conversion == kSigned || conversion == kUnsigned || conversion == kOctal || conversion == kHex ||
         conversion == kUpperHex || conversion == kPointer;
}

BufferStyle buffer_style(Conversion conversion) {
  if (conversion == Conversion::kBufferEscaped) return BufferStyle::kEscaped;
  return conversion == Conversion::kBufferSpaced ? BufferStyle::kSpaced : BufferStyle::kPrintable;
}

}  // namespace

EventPrinter::EventPrinter(ValuePrinter& values)
    : values_(&values), formats_(values.artifact().actions.size()) {}

const std::vector<FormatPiece>& EventPrinter::pieces_of(uint32_t action) {
  std::vector<FormatPiece>& pieces = formats_[action];
  if (pieces.empty()) {
    const std::string& format = values_->artifact().actions[action].format;
    pieces = parse_format(format).value_or(std::vector<FormatPiece>{{.text = format}});
  }
  return pieces;
}

void EventPrinter::put_text(Buffer& out, const Padding& padding, const Value& value, Style style) {
  const size_t start = out.size();
  if (padding.precision < 0) {
    values_->text(out, value, style);
    return;
  }
  // The precision counts the bytes of the data, not those of its escapes.
  values_->text(out, value, Style::kPlain);
  out.truncate(std::min(out.size(), start + padding.precision));
  if (style == Style::kTerminal && has_controls(out.view().substr(start))) {
    const std::string cut(out.view().substr(start));
    out.truncate(start);
    values_->string(out, cut, style);
  }
}

void EventPrinter::convert(Buffer& out, const FormatPiece& piece, const Padding& padding, const Value& value,
                           Style style) {
  const size_t start = out.size();
  switch (piece.conversion) {
    case Conversion::kString:
      put_text(out, padding, value, style);
      break;
    case Conversion::kChar: {
      const auto character = static_cast<char>(number_of(value));
      values_->string(out, {&character, 1}, style);
      break;
    }
    case Conversion::kPointer:
      put_converted(out, number_of(value), Conversion::kHex, {.alternate = true});
      break;
    case Conversion::kBuffer:
    case Conversion::kBufferEscaped:
    case Conversion::kBufferSpaced:
      if (value.kind() == artifact::Layout::Kind::kBuffer) {
        ValuePrinter::buffer(out, value, buffer_style(piece.conversion));
      } else {
        values_->text(out, value, style);
      }
      break;
    case Conversion::kFloat:
      put_real(out, value.real(), piece.spelling.back(), padding);
      break;
    case Conversion::kGfpFlags:
      values_->events().put_gfp_flags(out, number_of(value));
      break;
    default: {
      // As in C, a conversion without a length takes 32 bits.
      const unsigned width = piece.length == 0 ? 32 : piece.length * 8;
      const uint64_t bits = extend_bits(number_of(value), width, piece.conversion == Conversion::kSigned);
      put_converted(out, bits, piece.conversion, padding);
    }
  }
  pad(out, start, padding.width, padding.left);
}

inline void EventPrinter::convert_next(Buffer& out, const FormatPiece& piece, const Value& arguments,
                                       size_t& next, Style style) {
  const size_t count = arguments.part_count();
  Padding padding = padding_of(piece);
  if (piece.width_from_argument && next < count) {
    padding.set_width(static_cast<int64_t>(number_of(arguments.part(next++))));
  }
  if (piece.precision_from_argument && next < count) {
    padding.set_precision(static_cast<int64_t>(number_of(arguments.part(next++))));
  }
  if (next < count) convert(out, piece, padding, arguments.part(next++), style);
}

void EventPrinter::format(Buffer& out, const std::vector<FormatPiece>& pieces, const Value& arguments,
                          Style style) {
  size_t next = 0;
  for (const FormatPiece& piece : pieces) {
    out.put(piece.text);
    if (piece.conversion != Conversion::kNone) convert_next(out, piece, arguments, next, style);
  }
}

std::vector<ShellPiece> EventPrinter::shell_pieces(uint32_t action, std::string_view arguments) {
  const Action& what = values_->artifact().actions[action];
  const Value tuple{what.arguments, arguments};
  std::vector<ShellPiece> pieces;
  size_t next = 0;
  for (const FormatPiece& piece : pieces_of(action)) {
    pieces.push_back({.text = piece.text});
    if (piece.conversion == Conversion::kNone) continue;
    Buffer text;
    convert_next(text, piece, tuple, next, Style::kPlain);
    const bool is_code = !values_->artifact().config.quote_system_args || gives_digits(piece.conversion) ||
                         std::ranges::count(what.own_arguments, next - 1) != 0;
    pieces.push_back({.text = text.str(), .is_data = !is_code});
  }
  values_->frames().forget();
  return pieces;
}

void EventPrinter::join(Buffer& out, std::string_view separator, std::string_view strings, Style style) {
  for (size_t at = 0; at < strings.size();) {
    const std::string_view word = c_string_at(strings.substr(at));
    if (at > 0) out.put(separator);
    values_->string(out, word, style);
    at += word.size() + 1;
  }
}

void EventPrinter::text(Buffer& out, uint32_t action, std::string_view arguments, Style style) {
  const Action& what = values_->artifact().actions[action];
  const Value tuple{what.arguments, arguments};
  if (what.kind == Action::Kind::kPrint) {
    if (tuple.part_count() > 0) values_->text(out, tuple.part(0), style);
  } else if (what.kind == Action::Kind::kTime) {
    put_time(out, what.format, wall_time());
  } else if (what.kind == Action::Kind::kJoin) {
    join(out, what.format, arguments, style);
  } else {
    format(out, pieces_of(action), tuple, style);
  }
  values_->frames().forget();
}

}  // namespace sonde::output

#include "builtins/format.h"

#include <algorithm>

#include "base/format_spec.h"
#include "lower/values/library.h"
#include "lower/values/rvalue.h"
#include "lower/values/traps.h"

namespace sonde::builtins {
namespace {

using Conversion = FormatPiece::Conversion;

bool wants_buffer(Conversion conversion) {
  return conversion == Conversion::kBuffer || conversion == Conversion::kBufferEscaped ||
         conversion == Conversion::kBufferSpaced;
}

bool fits(const FormatPiece& piece, const Value& value) {
  if (wants_buffer(piece.conversion)) return value.is(Kind::kBuffer);
  if (piece.conversion == Conversion::kFloat) return value.type->is_float;
  if (piece.conversion != Conversion::kString) return value.type->is_scalar();
  const Type target = value.type->element;
  return !value.is(Kind::kPointer) || !target->is(Kind::kInteger) || target->size != 1;
}

Value text_for(Emitter& e, const Value& given) {
  const std::optional<Value> text = lower::library_text(e, given);
  return text ? *text : lower::as_shown(e, lower::rvalue_as_string(e, given));
}

// bpftrace prints these as numbers, so they stay legal.
bool may_point_to_text(const FormatPiece& piece, const Value& value) {
  const bool is_address = value.is(Kind::kInteger) && value.type->size == 8 && !value.type->is_signed;
  return piece.conversion == Conversion::kString && (is_address || value.is(Kind::kPointer));
}

std::string advice(const FormatPiece& piece, const Value& value) {
  if (wants_buffer(piece.conversion)) return "make a buffer with buf(address, length)";
  if (piece.conversion == Conversion::kFloat && value.type->is_integer())
    return "it takes only a traced program's own floating-point values: use %d, and scale the value";
  if (value.is(Kind::kPointer))
    return "read the text behind the pointer with str(...), or print its address with %p";
  if (value.is(Kind::kInteger)) return "print a number with %d; if it is the address of a text, use str(...)";
  return value.is(Kind::kBuffer) ? "print a buffer with %r" : "print it with %s";
}

}  // namespace

std::optional<std::vector<Value>> format_arguments(const Call& call) {
  Emitter& e = call.e;
  const Result<std::vector<FormatPiece>> pieces = parse_format(call[0].text);
  if (!pieces) {
    e.error("bad-format"_tag, call.ranges[0], pieces.error().message).help(pieces.error().help);
    return std::nullopt;
  }
  std::vector<FormatPiece> wanted;
  for (const FormatPiece& piece : *pieces) {
    const FormatPiece star{.spelling = "*", .conversion = Conversion::kSigned};
    if (piece.width_from_argument) wanted.push_back(star);
    if (piece.precision_from_argument) wanted.push_back(star);
    if (piece.conversion != Conversion::kNone) wanted.push_back(piece);
  }
  const size_t given = call.size() - 1;
  if (wanted.size() != given) {
    e.error("format-argument-count"_tag,
            given > wanted.size() ? call.ranges[wanted.size() + 1] : call.ranges[0],
            fmt::format("the format takes {} argument{}, but has {}", wanted.size(),
                        wanted.size() == 1 ? "" : "s", given))
        .help(given > wanted.size() ? "add a conversion such as %d or %s for each argument"
                                    : fmt::format("add an argument for '{}', or write %% for a percent sign",
                                                  wanted[given].spelling));
    return std::nullopt;
  }
  std::vector<Value> values;
  for (size_t i = 0; i < given; ++i) {
    const ScopedValue at(e.range, call.ranges[i + 1]);
    const bool is_text = wanted[i].conversion == Conversion::kString;
    values.push_back(is_text ? text_for(e, call[i + 1]) : lower::rvalue(e, call[i + 1]));
    if (values[i].is_unknown()) continue;
    lower::warn_if_time_is_cut(e, wanted[i], values[i]);
    if (wanted[i].conversion == Conversion::kSigned || wanted[i].conversion == Conversion::kUnsigned)
      lower::warn_if_float(e, values[i]);
    if (fits(wanted[i], values[i])) {
      if (!may_point_to_text(wanted[i], values[i])) continue;
      e.warning("number-as-text"_tag, e.range,
                fmt::format("'{}' prints this {} as a number", wanted[i].spelling, describe(values[i].type)))
          .help(advice(wanted[i], values[i]));
      continue;
    }
    e.error("format-mismatch"_tag,
            fmt::format("'{}' cannot print {}", wanted[i].spelling, describe(values[i].type)))
        .help(advice(wanted[i], values[i]));
    values[i] = e.unknown();
  }
  if (std::ranges::any_of(values, &Value::is_unknown)) return std::nullopt;
  return values;
}

std::string with_constant_characters(std::string_view format, std::vector<Value>& values) {
  std::string rewritten;
  auto value = values.begin();
  for (const FormatPiece& piece : parse_format(format).value_or(std::vector<FormatPiece>())) {
    for (const char character : piece.text) rewritten.append(character == '%' ? 2 : 1, character);
    if (piece.conversion == Conversion::kNone) continue;
    value += (piece.width_from_argument ? 1 : 0) + (piece.precision_from_argument ? 1 : 0);
    if (piece.spelling == "%c" && value->is_constant() && !value->word.is(0) && value->word.value() < ' ') {
      rewritten += static_cast<char>(value->word.value());
      value = values.erase(value);
    } else {
      rewritten += piece.spelling;
      ++value;
    }
  }
  return rewritten;
}

}  // namespace sonde::builtins

#include "lower/values/traps.h"

#include <algorithm>

#include "base/clock.h"

namespace sonde::lower {
namespace {

constexpr uint64_t kLikelyUptime = uint64_t{365} * 24 * 3600 * kSecond;
constexpr uint64_t kLikelyInterval = 600 * kSecond;

// The type that the probed function is declared to return, where `retval` is a whole register.
Type declared_result(Emitter& e) {
  if (e.program().sites.size() != 1 || !e.context->has_registers) return nullptr;
  const artifact::Site& site = e.first_site();
  const std::optional<types::Function> function =
      e.is_in_uprobe() ? e.unit.catalog.user_function(e.context->scope.binary, site.address)
                       : e.unit.catalog.kernel_function(site.symbol, site.target);
  return function ? function->result : nullptr;
}

}  // namespace

Value as_moment(Value nanoseconds) {
  nanoseconds.hint.time_reach = kLikelyUptime;
  return nanoseconds;
}

Value as_interval(Value nanoseconds) {
  nanoseconds.hint.time_reach = kLikelyInterval;
  return nanoseconds;
}

bool is_in_nanoseconds(const Value& value) { return value.hint.time_reach == kLikelyInterval; }

uint64_t time_reach_of(Arithmetic op, const Value& left, const Value& right) {
  const uint64_t reach = std::max(left.hint.time_reach, right.hint.time_reach);
  const uint64_t constant = right.is_constant() ? right.word.value() : 0;
  switch (op) {
    case Arithmetic::kAdd:
      return reach;
    case Arithmetic::kSubtract:
      // A moment less another is an interval. Only in nanoseconds is that likely to outgrow 32 bits.
      if (right.is_constant()) return reach;
      return reach == kLikelyUptime || reach == kLikelyInterval ? kLikelyInterval : 0;
    case Arithmetic::kDivide:
      return constant != 0 ? reach / constant : 0;
    case Arithmetic::kShiftRight:
      return right.is_constant() ? reach >> (constant & 63) : 0;
    default:
      return 0;
  }
}

void warn_if_time_is_cut(Emitter& e, const FormatPiece& conversion, const Value& value) {
  using enum FormatPiece::Conversion;
  const bool is_decimal = conversion.conversion == kSigned || conversion.conversion == kUnsigned;
  if (!is_decimal || conversion.length == sizeof(uint64_t) || value.hint.time_reach <= UINT32_MAX) return;
  std::string wide = conversion.spelling;
  std::erase(wide, 'h');
  wide.insert(wide.size() - 1, "l");
  e.warning("time-is-cut"_tag, e.range,
            fmt::format("'{}' prints only {} bits of this 64-bit time, so it will wrap around",
                        conversion.spelling, conversion.length == 0 ? 32 : conversion.length * 8))
      .help(fmt::format("write '{}'", wide));
}

void warn_if_float(Emitter& e, const Value& value) {
  if (!value.type->is_float) return;
  e.warning("float-as-integer"_tag, e.range, "BPF has no floating point, so this uses the bits of the number")
      .help("print it with %f or print(), or cast it to an integer if you do want the bits");
}

void warn_if_result_never_is(Emitter& e, const Value& value, Test test, const Value& bound) {
  if (!value.hint.is_result || !bound.is_constant()) return;
  const bool is_negative = bound.type->is_signed && bound.word.signed_value() < 0;
  if (!is_negative && (test != Test::kBelow || !bound.word.is(0))) return;

  // Unsigned 64 bits are compared with a negative number as signed ones, and with 0 as they are.
  const bool is_unsigned = !value.type->is_signed && (!is_negative || value.type->size < 8);
  const Type declared = value.type->size == 8 ? declared_result(e) : nullptr;
  const bool is_narrow = declared != nullptr && declared->is_integer() && declared->size < 8;
  if (!is_unsigned && !is_narrow) return;

  std::string help =
      "cast it to what the function returns: (int32)retval for an int, (int64)retval for a long";
  if (!e.context->has_registers) help = "the function reports its failures in some other way";
  if (declared != nullptr && declared->is_integer())
    help = fmt::format("write (int{})retval", declared->size * 8);
  if (value.is(Kind::kPointer) || (declared != nullptr && declared->is(Kind::kPointer)))
    help = "test a pointer of the kernel with is_err(retval), and any other for 0";
  e.warning("retval-never-negative"_tag, e.range,
            is_unsigned
                ? "retval is unsigned here, so this test always gives the same answer"
                : fmt::format("retval is a whole register, of which this function sets only {} bits, so it "
                              "will not look negative",
                              declared->size * 8))
      .help(help);
}

}  // namespace sonde::lower

// Warnings for what is legal, and gives a wrong answer in silence.
#pragma once

#include "base/format_spec.h"
#include "lower/core/emitter.h"
#include "lower/values/arithmetic.h"

namespace sonde::lower {

// Nanoseconds of a clock, or between two readings of one.
Value as_moment(Value nanoseconds);
Value as_interval(Value nanoseconds);
bool is_in_nanoseconds(const Value& value);  // known to be a length of time that has not been scaled
// The Hint::time_reach of a result.
uint64_t time_reach_of(Arithmetic op, const Value& left, const Value& right);

void warn_if_time_is_cut(Emitter& e, const FormatPiece& conversion, const Value& value);
// For a value that is about to be taken for an integer.
void warn_if_float(Emitter& e, const Value& value);

// `value` is tested for equality with `bound`, or for being below it. The opposite tests are the same traps.
enum class Test : uint8_t { kEqual, kBelow, kAtMost };
void warn_if_result_never_is(Emitter& e, const Value& value, Test test, const Value& bound);

}  // namespace sonde::lower

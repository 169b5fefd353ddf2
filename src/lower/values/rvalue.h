#pragma once

#include "lower/core/emitter.h"

namespace sonde::lower {

// The value as something that can be stored, compared or printed: traced memory is read, a char array
// becomes a string, a parameter a number or a string, and `args` a record. Anything else is an error.
Value rvalue(Emitter& e, const Value& value);

// The same where a string is wanted, which makes a parameter one.
Value rvalue_as_string(Emitter& e, const Value& value);

// 1 unless the value is zero, null or an empty string.
Word truth(Emitter& e, const Value& value);

}  // namespace sonde::lower

#pragma once

#include "lower/core/emitter.h"

namespace sonde::sema {

// An array or a string of size zero in `type` takes its size from the value.
lower::Value convert(lower::Emitter& e, const lower::Value& value, lower::Type type);

}  // namespace sonde::sema

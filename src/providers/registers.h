#pragma once

#include <cstdint>

#include "providers/family.h"

namespace sonde::providers {

// argN or retval, of the type uint64.
Argument plain_argument(std::string name, Place place, const Environment& env);
// What a probe on the entry or the return of a function finds in the registers.
void describe_call_registers(bool is_return, const Environment& env, Context& context);

}  // namespace sonde::providers

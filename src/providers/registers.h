#pragma once

#include <cstdint>

#include "arch/calling_convention.h"
#include "providers/family.h"

namespace sonde::providers {

// argN or retval, of the type uint64.
Argument plain_argument(std::string name, Place place, const Environment& env);
// What a probe on the entry or the return of a function finds in the registers.
void describe_call_registers(bool is_return, const Environment& env, Context& context);

// Takes argN away at the start of an inlined copy or a clone, which is not called as the source declares.
void describe_copy(const Match& match, Context& context);
// Gives the `retval` of a span the type of `result`.
void declare_result(const Argument& result, const Environment& env, Context& context);

// These give an argument without its name. `size` is that of the value as it is passed.
Argument argument_at(const arch::ArgumentPlace& place, uint32_t size, types::Type type, types::Space space);
Argument unavailable(types::Type type, std::string why);

}  // namespace sonde::providers

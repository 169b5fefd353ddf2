#pragma once

#include <cstdint>
#include <string_view>

#include "providers/family.h"

namespace sonde::providers {

// Of a parameter as C declares it, such as "const char *const * argv". See Argument::const_levels.
uint8_t const_levels(std::string_view declaration);

// Fills in Argument::const_levels for the pointers among `args` that the body uses.
void note_const_pointers(const Match& match, const Needs& needs, const Environment& env, Context& context);

}  // namespace sonde::providers

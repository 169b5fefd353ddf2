#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/sites/user_code.h"

namespace sonde::sites {

// Instructions that run one after the other, by the addresses of the first and the last.
struct Stretch {
  uint64_t first = 0;
  uint64_t last = 0;
};

// For each stretch, false only if its last instruction can be reached by way of its first alone. It takes one
// pass over the whole binary, however many there are.
std::vector<bool> may_be_entered_from_the_side(const NamedBinary& file, std::span<const Stretch> stretches,
                                               const Environment& env);

}  // namespace sonde::sites

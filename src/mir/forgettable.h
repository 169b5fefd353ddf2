#pragma once

#include <vector>

#include "mir/mir.h"

namespace sonde::mir {

// What the verifier may be made to forget of a routine.
struct Forgettable {
  explicit Forgettable(const Routine& routine);

  std::vector<Meaning> meanings;  // by Reg
  // By slot: it holds a value of the script that depends on the path, as it is written in several blocks or
  // copied from a computed address.
  std::vector<bool> forked_slots;
};

}  // namespace sonde::mir

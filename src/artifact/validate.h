#pragma once

#include "artifact/artifact.h"
#include "base/result.h"

namespace sonde::artifact {

// Checks all that the runtime and the output take on trust from the compiler: that every index is in range,
// and that every part of a layout lies inside the whole. The programs are the kernel's to check.
Result<> validate(const Artifact& artifact);

}  // namespace sonde::artifact

#pragma once

#include <vector>

#include "base/result.h"
#include "runtime/run_context.h"

namespace sonde::runtime {

// The signals that the script's self:signal probes wait for. The caller posts them to its Interrupts.
std::vector<int> probed_signals(const artifact::Artifact& artifact);

// Runs a compiled script to its end, and gives the exit status. The error's code is EPIPE when nobody
// reads the output any more.
Result<int> run(const RunContext& context);

}  // namespace sonde::runtime

#pragma once

#include "artifact/artifact.h"
#include "base/result.h"
#include "host/host.h"
#include "runtime/options.h"

namespace sonde::runtime {

// Runs a compiled script to its end, and gives the exit status. The error's code is EPIPE when nobody
// reads the output any more.
Result<int> run(const artifact::Artifact& artifact, const Options& options, host::Host& host);

}  // namespace sonde::runtime

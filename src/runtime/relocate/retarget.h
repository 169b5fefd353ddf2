#pragma once

#include "artifact/artifact.h"
#include "base/options.h"
#include "host/host.h"

namespace sonde::runtime {

// Fits an artifact that was compiled elsewhere to this machine: finds its probes' sites again, and the names
// of kernel enums. Fields and other constants are resolved by every run, and so not here.
Result<> retarget(artifact::Artifact& artifact, const Options& options, host::Host& host);

}  // namespace sonde::runtime

#pragma once

#include "artifact/artifact.h"
#include "base/options.h"
#include "host/host.h"
#include "runtime/console.h"

namespace sonde::runtime {

// Asks the matcher what a bundle's attach points name on this machine, and fits the answers to the compiled
// programs. A site that is still there keeps its index, since programs may have that built in.
Result<> match_sites_again(artifact::Artifact& artifact, const Options& options, host::Host& host,
                           Console& console);

}  // namespace sonde::runtime

#pragma once

#include "artifact/artifact.h"
#include "host/host.h"

// Programs on fentry, fexit and raw tracepoints read arguments by position, and nothing relocates that. So a
// bundle notes what they were, in Site::prototype, and a kernel where they are something else is refused.
namespace sonde::runtime {

void note_prototypes(artifact::Artifact& artifact, host::Host& host);

Result<> check_prototype(artifact::Hook hook, const artifact::Site& site, host::Host& host);

}  // namespace sonde::runtime

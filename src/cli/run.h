#pragma once

#include "artifact/artifact.h"
#include "cli/arguments.h"

namespace sonde::cli {

// Prepares this process and its output for a compiled script, runs it, and gives the exit status.
Result<int> run(const artifact::Artifact& artifact, const Arguments& arguments, host::Host& host);

}  // namespace sonde::cli

#pragma once

#include <string>

#include "artifact/artifact.h"

namespace sonde::cli {

// What `sonde-run -l` says of a bundle. With `verbose`, each attach point has the sites that it was compiled
// for.
std::string describe_contents(const artifact::Artifact& artifact, bool verbose);

}  // namespace sonde::cli

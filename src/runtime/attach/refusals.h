#pragma once

#include <vector>

#include "artifact/artifact.h"
#include "host/host.h"
#include "runtime/attach/waypoints.h"

namespace sonde::runtime {

// Takes out the breakpoints that are on an instruction which this kernel does not probe, and gives them.
// The kernel tells of those only if a traced process has mapped the file already. Otherwise it accepts them,
// and they never fire.
std::vector<Breakpoint> take_refused(std::vector<Breakpoint>& breakpoints, const artifact::Artifact& artifact,
                                     host::Host& host);

}  // namespace sonde::runtime

#pragma once

#include <string>

#include "runtime/collect/reader.h"

namespace sonde::runtime {

// Runs an iterator's program over all of its objects.
Result<> run_iterator(const RunContext& context, const Link& link, Reader& reader);

// Leaves the iterator in the BPF file system, and gives its path.
Result<std::string> pin_iterator(const Link& link, const std::string& pin);

// Runs the programs of Hook::kWaitsAtStart or kWaitsAtStop. It does not read the ring, so any thread may call
// it.
Result<> visit_waits(const artifact::Artifact& artifact, const std::vector<Link>& links, artifact::Hook hook);

}  // namespace sonde::runtime

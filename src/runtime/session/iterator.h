#pragma once

#include <string>

#include "runtime/collect/reader.h"

namespace sonde::runtime {

// Runs an iterator's program over all of its objects.
Result<> run_iterator(const RunContext& context, const Link& link, Reader& reader);

// Leaves the iterator in the BPF file system, and gives its path.
Result<std::string> pin_iterator(const Link& link, const std::string& pin);

}  // namespace sonde::runtime

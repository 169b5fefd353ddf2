#pragma once

#include "runtime/collect/reader.h"

// --test and --bench.
namespace sonde::runtime {

// Whether all of them passed.
Result<bool> run_tests(const artifact::Artifact& artifact, const Object& object, Reader& reader,
                       output::Sink& sink);
Result<> run_benchmarks(const artifact::Artifact& artifact, const Object& object, Reader& reader,
                        output::Sink& sink);

}  // namespace sonde::runtime

#pragma once

#include "runtime/collect/reader.h"

// --test and --bench.
namespace sonde::runtime {

// Whether all of them passed.
Result<bool> run_tests(const RunContext& context, const Object& object, Reader& reader);
Result<> run_benchmarks(const RunContext& context, const Object& object, Reader& reader);

}  // namespace sonde::runtime

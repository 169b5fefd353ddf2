#pragma once

#include <vector>

#include "runtime/load/object.h"

namespace sonde::runtime {

// Opens the artifact's ELF object, fits it to this machine and has the kernel verify it. A program whose
// hook or target the kernel lacks becomes Use::kUnused, where missing_probes allows that.
Result<ObjectHandle> load_elf(const artifact::Artifact& artifact, const Constants& constants,
                              const Options& options, std::vector<Use>& uses, host::Host& host,
                              Console& console);

// Reports a probe that cannot be had as missing_probes says, and fails if that is "error".
Result<> report_missing(const artifact::Artifact& artifact, const artifact::Program& program,
                        const Error& cause, Console& console);

}  // namespace sonde::runtime

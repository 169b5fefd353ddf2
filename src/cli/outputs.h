#pragma once

#include <span>
#include <string>

#include "artifact/artifact.h"
#include "cli/arguments.h"

namespace sonde::cli {

// Fails if a file that is to be written is the script, the bundle, one of the `imports` or a binary that the
// artifact probes. Files are compared by identity, so a link to one is that file.
Result<> check_outputs(const Arguments& arguments, std::span<const std::string> imports = {},
                       const artifact::Artifact& artifact = {});

// The two files of --emit-llvm.
inline std::string original_ir_path(const Arguments& arguments) {
  return arguments.llvm_path + ".original.ll";
}
inline std::string optimized_ir_path(const Arguments& arguments) {
  return arguments.llvm_path + ".optimized.ll";
}

}  // namespace sonde::cli

#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "artifact/artifact.h"
#include "base/diagnostics.h"
#include "base/result.h"
#include "codegen/codegen.h"
#include "sema/sema.h"

namespace sonde::cli {

struct Script {
  std::string name = "stdin";
  std::string bytes;
  std::string directory = ".";  // where its imports are
};

// How far the compiler goes, and what is kept of its stages for the troubleshooting flags.
struct Inspection {
  codegen::Options generation;
  bool stop_after_analysis = false;  // --check
  // If set, they are called as each stage ends.
  std::function<void(const ast::Program&)> on_parsed;
  std::function<void(const mir::Module&)> on_lowered;
};

struct Compiled {
  artifact::Artifact artifact;
  std::string original_ir;
  std::string optimized_ir;
};

// The whole compiler. Warnings are among the diagnostics whether it succeeds or not.
Result<Compiled> compile(const Script& script, const Options& options, const Inspection& inspection,
                         host::Host& host, Sources& sources, Diagnostics& diagnostics);

}  // namespace sonde::cli

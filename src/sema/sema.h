#pragma once

#include "artifact/artifact.h"
#include "ast/ast.h"
#include "base/diagnostics.h"
#include "base/options.h"
#include "base/result.h"
#include "mir/mir.h"

namespace sonde::host {
class Host;
}

namespace sonde::sema {

// A checked script: its code, and an artifact that lacks only what codegen makes of that code.
struct Lowered {
  mir::Module module;
  artifact::Artifact artifact;
};

// Binds the probes, infers all types, checks the script and lowers it. The bodies of #defines are
// added to `sources`.
Result<Lowered> analyse(const ast::Program& program, const Options& options, Sources& sources,
                        host::Host& host, Diagnostics& diagnostics);

}  // namespace sonde::sema

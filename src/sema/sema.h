#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "ast/ast.h"
#include "base/diagnostics.h"
#include "base/result.h"
#include "mir/mir.h"

namespace sonde::host {
class Host;
}

namespace sonde::sema {

struct Options {
  enum class Mode : uint8_t { kTrace, kTest, kBench };

  Mode mode = Mode::kTrace;
  std::vector<std::string> parameters;           // positional
  std::map<std::string, std::string> named;      // only so that strings get room: the runtime reads them
  std::vector<std::string> include_directories;  // -I
  std::vector<std::string> includes;             // --include
  std::optional<std::string> probe_filter;
  int pid = 0;  // -p
  bool has_child = false;
  bool follow = false;
  bool unsafe = false;
  bool warn_on_missing_keys = false;  // -k
  bool keep_totals = false;           // --metrics
  bool cleared_by_runtime = false;    // --every or --control
  bool assume_present = false;        // --mode codegen
  bool portable = false;              // --aot
  bool read_environment = true;
};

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

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lower/core/unit.h"
#include "providers/provider.h"
#include "sema/script.h"
#include "sema/sema.h"

namespace sonde::sema {

// One probe's code for one group of its sites: a program, or two for a span.
struct BoundProbe {
  const ast::Probe* probe = nullptr;
  const ast::AttachPoint* attach_point = nullptr;
  providers::Group group;
  bool sees_partial_waits = false;  // its body can run for a wait without the event that begins or ends that
  std::optional<lower::Tree> tree;  // if it is a span that calltree() names, which has no probe
};

// The probes that this run attaches, in the order of the script, and then the spans of Script::trees.
std::vector<BoundProbe> bind_probes(Script& script, const Options& options, const artifact::Config& config,
                                    host::Host& host, types::Catalog& catalog, Diagnostics& diagnostics);

void lower_probes(Script& script, lower::Unit& unit, const std::vector<BoundProbe>& probes);

}  // namespace sonde::sema

#pragma once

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
};

// The probes that this run attaches, in the order of the script.
std::vector<BoundProbe> bind_probes(Script& script, const Options& options, const artifact::Config& config,
                                    host::Host& host, types::Catalog& catalog, Diagnostics& diagnostics);

void lower_probe(Script& script, lower::Unit& unit, const BoundProbe& bound);

}  // namespace sonde::sema

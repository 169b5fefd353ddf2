#pragma once

#include "lower/trees/tree_row.h"

namespace sonde::lower {

// Builds the two programs of a span that calltree() names. Outside the tree's own span they only look for its
// row.
void build_inner_calls(Emitter& entry, Emitter& exit, providers::SpanKind kind, Tree tree);

// The entry's index in Artifact::sites, at either half of a span that does not use waypoints. The copies of a
// marker count as one.
Word site_of_entry(Emitter& e, const Emitter& entry, providers::SpanKind kind);

}  // namespace sonde::lower

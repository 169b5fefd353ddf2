#pragma once

#include "output/data/call_tree.h"
#include "output/print/value_printer.h"

namespace sonde::output {

// A line for each call or run of like calls. The last one has no newline.
void put_call_tree(Buffer& out, const CallTree& tree, Style style);
void put_call_tree_json(Buffer& out, const CallTree& tree);
// The members of a JSON object that say how a call ended, each after a comma.
void put_call_ending_json(Buffer& out, const CallTree::Call& call);

}  // namespace sonde::output

#pragma once

#include <vector>

#include "artifact/artifact.h"
#include "lower/emitter.h"

// Records for the runtime, through the ring.
namespace sonde::lower {

using artifact::Action;

// Sends the values as the arguments of `action`, and gives its index.
uint32_t send(Emitter& e, Action action, std::vector<Value> arguments);

// For a record that the caller lays out: this adds the action and fills in the header. `size` counts
// the header too, and needs a bound that the verifier knows. Gives 1 if the record was lost.
Word send_record(Emitter& e, Action action, Address record, Word size);

}  // namespace sonde::lower

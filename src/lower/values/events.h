#pragma once

#include <vector>

#include "artifact/artifact.h"
#include "lower/core/emitter.h"

// Records for the runtime, through the ring.
namespace sonde::lower {

using artifact::Action;

// Sends the values as the arguments of `action`.
void send(Emitter& e, Action action, std::vector<Value> arguments);
// The same for numbers. Gives 1 if the record was lost.
Word send_numbers(Emitter& e, Action action, const std::vector<Word>& numbers);

// For a record that the caller lays out: this adds the action and fills in the header. `size` counts
// the header too, and needs a bound that the verifier knows. Gives 1 if the record was lost.
Word send_record(Emitter& e, Action action, Address record, Word size);

}  // namespace sonde::lower

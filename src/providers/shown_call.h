#pragma once

#include "providers/family.h"

namespace sonde::providers {

// How a call tree shows the calls of a span's site. `context` is that of its return, with the result
// described.
artifact::ShownCall shown_call(const Match& match, const Context& context);

}  // namespace sonde::providers

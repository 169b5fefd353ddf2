#pragma once

#include "lower/stacks/walk.h"

namespace sonde::lower {

// Fills `words`, which has room for `capacity`, with Python's frames of the walk's thread, as they follow an
// abi::StackSample. The walk's `python_count` says how many words there are: none outside Python. `image` is
// the process's abi::Image, and `piece` a slot for records.
void collect_python_frames(const Walk& walk, Address image, Address words, uint32_t capacity, Address piece);

}  // namespace sonde::lower

#pragma once

#include "lower/core/emitter.h"

namespace sonde::lower {

struct UnwindRequest {
  Type type = nullptr;       // a Kind::kUnwoundStack
  bool marks_limit = false;  // a stack that is deeper than the type counts as cut
  bool is_python_only = false;
};

// The user stack of the task at hand, by call frame information and with Python's frames.
Value unwind_user_stack(Emitter& e, const UnwindRequest& request);

}  // namespace sonde::lower

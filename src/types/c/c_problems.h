#pragma once

#include "base/diagnostics.h"
#include "types/c/clang_unit.h"

namespace sonde::types {

// Reports one of Clang's errors. `is_exact` tells that `span` is the error's own place; otherwise it is
// the line that brought its file in.
void report_c_problem(const ClangUnit::Problem& problem, SourceRange range, bool is_exact,
                      Diagnostics& diagnostics);

}  // namespace sonde::types

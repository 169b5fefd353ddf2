#pragma once

#include "output/data/names.h"
#include "output/kernel_format/evaluator.h"

namespace sonde::output::trace {

// As the kernel's vsnprintf, with its extensions of %p. Pointers are not hashed.
void kernel_printf(Buffer& out, const PrintFmt& print_fmt, const Evaluator& evaluator, Names& names);

}  // namespace sonde::output::trace

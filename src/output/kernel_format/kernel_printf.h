#pragma once

#include <string_view>

#include "output/data/names.h"
#include "output/kernel_format/evaluator.h"

namespace sonde::output::trace {

// As the kernel's vsnprintf, with its extensions of %p. Pointers are not hashed.
// `format` still has its backslash escapes.
void kernel_printf(Buffer& out, std::string_view format, const tep_print_arg* arguments,
                   const Evaluator& evaluator, Names& names);

}  // namespace sonde::output::trace

#pragma once

#include <optional>
#include <string_view>

#include "types/catalog.h"

namespace sonde::types {

// BTF has no macros. These are the ones whose values never change, and those that user space has too.
std::optional<SuppliedMacro> find_kernel_macro(std::string_view name);

}  // namespace sonde::types

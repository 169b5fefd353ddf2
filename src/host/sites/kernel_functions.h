#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/sites/matcher.h"

// What kprobe and fentry have in common.

namespace sonde::sites {

// An fentry probe on one of these would call itself before the kernel's check for recursion.
bool is_called_by_trampolines(std::string_view function);
// Those, and the functions that run while RCU is not watching. Wildcards pass them over.
bool is_unsafe_in_wildcard(std::string_view function);

// Traceable or not. `module` may be empty.
bool has_kernel_symbol(std::string_view module, std::string_view name, host::Host& host);

// The traceable functions of that name in the modules that match, or in all if `modules` is empty: a row for
// each module. Nothing unless there are several.
std::vector<host::KernelSymbol> namesakes_of(std::string_view modules, std::string_view name,
                                             host::Host& host);

// Why `name`, which may have wildcards, is not among the traceable functions. `module` may be empty.
std::unexpected<Problem> untraceable_function(const std::string& module, const std::string& name,
                                              const Environment& env);

}  // namespace sonde::sites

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

// Without what a compiler or a later kernel has added: "f" for "f.isra.0" and for "f_noprof".
std::string_view name_in_source(std::string_view symbol);

// What this kernel has in place of a function that it lacks, as far as the probe may go there. It warns of
// any.
enum class Clones : bool { kUnreachable, kReachable };
std::vector<std::string> successors_of(const std::string& module, const std::string& name, Clones clones,
                                       const Environment& env);

// "load it with: modprobe xfs" if a module that is not loaded has such a symbol, or else nothing.
std::string suggest_module(std::string_view symbols, std::string_view likely_name, host::Host& host);

// The traceable functions of that name in the modules that match, or in all if `modules` is empty: a row for
// each module. Nothing unless there are several.
std::vector<host::KernelSymbol> namesakes_of(std::string_view modules, std::string_view name,
                                             host::Host& host);

// Why `name`, which may have wildcards, is not among the traceable functions. `module` may be empty.
std::unexpected<Problem> untraceable_function(const std::string& module, const std::string& name,
                                              const Environment& env);

}  // namespace sonde::sites

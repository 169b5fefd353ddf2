#pragma once

#include <string>
#include <string_view>

#include "host/sites/matcher.h"

// What kprobe and fentry have in common.

namespace sonde::sites {

// Every BPF program runs through these, so wildcards pass them over.
bool is_used_by_bpf(std::string_view function);

// Why `name`, which may have wildcards, is not among the traceable functions. `module` may be empty.
std::unexpected<Problem> untraceable_function(const std::string& module, const std::string& name,
                                              const Environment& env);

}  // namespace sonde::sites

#pragma once

#include <string>
#include <string_view>

#include "providers/family.h"

// What kprobe and fentry have in common.

namespace sonde::providers {

// Every BPF program runs through these, so wildcards pass them over.
bool is_used_by_bpf(std::string_view function);

// Why `name`, which may have wildcards, is not among the traceable functions. `module` may be empty.
std::unexpected<Problem> untraceable_function(const std::string& module, const std::string& name,
                                              const Environment& env);

// Each parameter, and the result as "retval" if it is wanted, from BTF.
std::vector<std::string> spell_kernel_function(const artifact::Site& site, bool with_result,
                                               host::Host& host);

}  // namespace sonde::providers

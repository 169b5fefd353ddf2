#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/sites/kernel_types.h"
#include "providers/family.h"

// What the families that BTF describes have in common: fentry, rawtracepoint and iter.

namespace sonde::providers {

using sites::KernelType;

// Sets `args`, and argN, for a hook whose context is an array of words. Returns how many there are.
uint32_t describe_words(const types::Function& function, const Environment& env, Context& context);
Place word_place(uint32_t word, types::Type type);

// As C writes them, typedefs kept: "const char *", and "struct sock * sk" for each parameter.
std::string spell_btf_type(const btf* types, uint32_t id);
std::vector<std::string> spell_parameters(const KernelType& function);

// Each parameter, and the result as "retval" if it is wanted, from BTF.
std::vector<std::string> spell_kernel_function(const artifact::Site& site, bool with_result,
                                               host::Host& host);

}  // namespace sonde::providers

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "providers/family.h"

namespace sonde::providers {

// The parameters of the function that a uprobe is on, from debug information, where they are at the
// probe.
std::optional<std::vector<Argument>> user_arguments(const Match& match, const host::Binary& binary,
                                                    const Environment& env);

// As the source declares them: "const char* prompt".
std::vector<std::string> spell_user_parameters(const Match& match, const Environment& env);

}  // namespace sonde::providers

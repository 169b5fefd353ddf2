#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/sites/matcher.h"

// How the returns of user functions are seen: by the kernel's return probe where that is known to be safe,
// and otherwise at waypoints, which are the instructions by which a call can leave its function.
namespace sonde::sites {

// Gives an `entry` and waypoints to each uretprobe that needs them. One that can be done neither way is
// refused or, in a wildcard, left out with a warning.
Outcome<Matches> plan_return_probes(Matches matches, bool is_wildcard, const Environment& env);

// The functions among these sites for which the kernel's return probe is not known to be safe.
std::vector<std::string> unsafe_for_kernel_probe(std::span<const artifact::Site> sites,
                                                 const Environment& env);

}  // namespace sonde::sites

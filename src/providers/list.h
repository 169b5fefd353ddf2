#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "providers/provider.h"

namespace sonde::providers {

struct Listing {
  std::string text;
  std::string hint;  // for a search that finds nothing
};

// What -l prints for a search: attach points separated by commas, a bare pattern such as "*sleep*", or
// "struct NAME", "union NAME" or "enum NAME". An empty search lists everything. -v adds arguments
// and definitions. Matching nothing is no error, but a probe type that the machine lacks is.
Result<Listing> list(std::string_view search, const Options& options, const artifact::Config& config,
                     host::Host& host);

// The same for the attach points of a script.
Result<Listing> list_attach_points(const std::vector<std::string>& texts, const Options& options,
                                   const artifact::Config& config, host::Host& host);

// What --info prints. `build` is the lines of its section "Build", such as "version: v1.0".
std::string describe_machine(const std::vector<std::string>& build, host::Host& host);

}  // namespace sonde::providers

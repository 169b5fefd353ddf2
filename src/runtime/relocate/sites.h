#pragma once

#include <map>
#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "base/options.h"
#include "host/host.h"
#include "runtime/console.h"

namespace sonde::runtime {

// Asks the matcher what a bundle's attach points name on this machine, and fits the answers to the compiled
// programs. A site that is still there keeps its index, since programs may have that built in.
Result<> match_sites_again(artifact::Artifact& artifact, const Options& options, host::Host& host,
                           Console& console);

// How many sites may be added while a script runs, for what its wildcards match in later builds of a binary.
uint32_t spare_sites(const artifact::Artifact& artifact);

struct Refit {
  std::map<uint32_t, std::vector<artifact::Site>> sites;  // by program; each has `stands_for`
  std::string untraced;                                   // a list of probes, each with the reason
};

// The same for the file that has replaced a probed one at `path` while the script runs. The programs are
// loaded by now, so each match stands for the compiled site that it corresponds to. Those that correspond to
// none are added to the artifact, until it has `most_sites`.
Refit match_in_replacement(artifact::Artifact& artifact, const std::string& path, size_t most_sites,
                           const Options& options, host::Host& host);

}  // namespace sonde::runtime

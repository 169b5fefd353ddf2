#pragma once

#include <sys/types.h>

#include <string>

#include "artifact/artifact.h"
#include "base/options.h"
#include "host/host.h"
#include "runtime/console.h"

namespace sonde::runtime {

// What the programs are told about this machine and this command line.
struct Constants {
  std::string bytes;      // of abi::kConstants
  std::string site_rows;  // of abi::kSites, one after the other
};

Result<Constants> resolve_constants(const artifact::Artifact& artifact, const Options& options, pid_t child,
                                    host::Host& host, Console& console);

// A row of abi::kSites, without the places of fields.
std::string site_row(const artifact::SiteRow& row, const artifact::Site& site);

}  // namespace sonde::runtime

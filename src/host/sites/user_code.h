#pragma once

#include <string>
#include <vector>

#include "host/sites/matcher.h"

// What uprobe and usdt have in common.

namespace sonde::sites {

struct NamedBinary {
  std::string path;  // as the host knows it
  const host::Binary* binary = nullptr;
};

// The binaries that the first part of an attach point names. A wildcard passes over files that are not ELF.
Outcome<std::vector<NamedBinary>> open_binaries(const std::string& name, const Environment& env);

// A uprobe at a link-time address, without its names.
Outcome<Match> code_match(const NamedBinary& file, uint64_t address);

}  // namespace sonde::sites

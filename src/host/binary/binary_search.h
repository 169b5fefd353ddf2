#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde::host {

// See Host::find_binaries. Without a `pid`, "*" is what any process has mapped.
std::vector<std::string> search_binaries(const std::string& name, int pid);

// The paths of this architecture's libraries in an /etc/ld.so.cache, the preferred ones first.
std::vector<std::string_view> parse_library_cache(std::string_view cache);

}  // namespace sonde::host

#pragma once

#include <string>
#include <string_view>

namespace sonde::host {

// See Host::unloaded_module_with().
std::string find_unloaded_module(std::string_view symbols, std::string_view likely_name);

}  // namespace sonde::host

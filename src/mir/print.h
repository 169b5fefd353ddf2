#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mir/mir.h"

namespace sonde::mir {

// The module as text, for people: nothing parses it.
std::string print(const Module& module);

// "map_lookup_elem" for 1, and so on; "helper" for a number that this build does not know.
std::string_view helper_name(uint64_t id);

// "hash(key=8, value=16, entries=4096)"
std::string describe(const MapDefinition& map);

}  // namespace sonde::mir

#pragma once

#include <functional>

#include "lower/core/emitter.h"

// What a script does to all of a map.
//
// Printing and clearing are the runtime's work, and it does them when it comes to their records. That is
// in program order unless the same begin or end probe goes on to use the map: then the program does them.
namespace sonde::lower {

void print_map(Emitter& e, MapInfo& map, Word top, Word divisor);
void clear_map(Emitter& e, MapInfo& map);
void zero_map(Emitter& e, MapInfo& map);
Word map_length(Emitter& e, MapInfo& map);

// Builds `body` as a callback that gets (key, value). `stopped` is a slot that it sets when it leaves early.
void for_each_entry(Emitter& e, MapInfo& map, Address stopped, const std::function<void(const Value&)>& body);

}  // namespace sonde::lower

#pragma once

#include <functional>
#include <optional>

#include "lower/core/emitter.h"

// What a script does to one key of a map. Each operation also teaches inference about the map.
namespace sonde::lower {

using OptionalKey = std::optional<Value>;

// Widens `target`, or reports that `what` cannot hold the value. False if nothing can be stored.
bool widen_for(Emitter& e, Inferred& target, const Value& value, const std::string& what);

// Zero for a key that is not there.
Value read_map(Emitter& e, MapInfo& map, const OptionalKey& key);
// Builds `found` for when the key is there. Gives 1 if it is.
Word find_in_map(Emitter& e, MapInfo& map, const Value& key, const std::function<void(const Value&)>& found);
Word map_has_key(Emitter& e, MapInfo& map, const Value& key);
Value map_address(Emitter& e, MapInfo& map, const OptionalKey& key);

// The value is a plain one, an aggregation, or a record of aggregations.
void assign_map(Emitter& e, MapInfo& map, const OptionalKey& key, const Value& value);
// Adds atomically to a map of integers, whose type must hold `result`, and gives the value before.
Value add_to_map(Emitter& e, MapInfo& map, const OptionalKey& key, Word amount, Type result, bool wants_old);
Word delete_from_map(Emitter& e, MapInfo& map, const OptionalKey& key);

// The type that reading the map gives. Reports a map that cannot be read.
Type map_value_type(Emitter& e, MapInfo& map);
// Notes that the probe depends on what the map holds, so that --every and reset must leave a counter alone.
void look_into(Emitter& e, MapInfo& map);
// Notes that the program itself goes to the map here. False if the map has no types yet.
bool touch_map(Emitter& e, MapInfo& map, bool searches);

}  // namespace sonde::lower

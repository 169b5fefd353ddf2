#pragma once

#include "lower/core/emitter.h"

// Strings as sequences of characters, and equality of all values that lie in memory.
namespace sonde::lower {

// For values whose types join.
Word equal_values(Emitter& e, const Value& a, const Value& b);
// Whether the first `count` characters are the same.
Word equal_prefixes(Emitter& e, const Value& a, const Value& b, Word count);

// Zero beyond the end. For a run-time index the string must be in memory.
Word character_at(Emitter& e, const Value& string, Word index);
Word string_length(Emitter& e, const Value& string);
// The index of the first match, or -1.
Word find_in_string(Emitter& e, const Value& haystack, const Value& needle);

// The same text as a string of another capacity, cut to at most `limit` characters.
Value resize_string(Emitter& e, const Value& string, uint32_t capacity, Word limit);

// A string of max_strlen bytes.
Value concatenate(Emitter& e, const Value& first, const Value& second);
// names[index], or `fallback` for an index that has none. `table` names the list.
Value name_from_table(Emitter& e, const std::string& table, const std::vector<std::string>& names, Word index,
                      const std::string& fallback);

}  // namespace sonde::lower

// What the suffix that a compiler has given to a function's symbol says about it.
#pragma once

#include <string_view>

namespace sonde::host {

// It is the rest of a function whose beginning is elsewhere, so not every call reaches it.
inline bool is_part_of_function(std::string_view symbol) {
  return symbol.contains(".part") || symbol.contains(".cold");
}

// It is specialised for its callers, and need not be called as the source declares. Link-time optimisation
// only renames a function.
inline bool may_have_moved_arguments(std::string_view symbol) {
  return symbol.contains(".isra") || symbol.contains(".constprop") || symbol.contains(".specialized") ||
         is_part_of_function(symbol);
}

}  // namespace sonde::host

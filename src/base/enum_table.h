#pragma once

#include <cstddef>
#include <functional>

namespace sonde {

// Whether row n of a table is that of the enumerator n, so that the enum can index it.
template <typename Rows, typename Key>
constexpr bool is_in_enum_order(const Rows& rows, Key key) {
  for (size_t i = 0; i < rows.size(); ++i) {
    if (static_cast<size_t>(std::invoke(key, rows[i])) != i) return false;
  }
  return true;
}

}  // namespace sonde

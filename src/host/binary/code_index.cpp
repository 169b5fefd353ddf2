#include "host/binary/code_index.h"

#include <dwarf.h>

namespace sonde::host {
namespace {

void add_ranges(Dwarf_Die ranged, const auto& value, auto& map) {
  for (const auto [start, end] : ranges_of(ranged)) map.try_emplace(start, end, value);
}

template <typename T>
std::optional<T> covering(const std::map<uint64_t, std::pair<uint64_t, T>>& map, uint64_t address) {
  auto found = map.upper_bound(address);
  if (found == map.begin() || address >= (--found)->second.first) return std::nullopt;
  return found->second.second;
}

std::optional<Dwarf_Die> inner_scope(Dwarf_Die scope, uint64_t address) {
  for (Dwarf_Die child : children_of(scope)) {
    const int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
        dwarf_haspc(&child, address) == 1)
      return child;
  }
  return std::nullopt;
}

}  // namespace

std::optional<CompileUnit> CodeIndex::unit_at(uint64_t address) {
  // Clang does not write .debug_aranges, so the ranges come from the units themselves.
  if (!units_) {
    units_.emplace();
    for (const CompileUnit& unit : units_of(dwarf_)) add_ranges(unit.lines, unit, *units_);
  }
  return covering(*units_, address);
}

std::optional<Dwarf_Die> CodeIndex::function_at(uint64_t address) {
  std::optional<CompileUnit> unit = unit_at(address);
  if (!unit) return std::nullopt;
  const auto [functions, is_new] = functions_.try_emplace(unit->entries.addr);
  const auto add = [](Dwarf_Die* function, void* map) -> int {
    add_ranges(*function, *function, *static_cast<ByStart<Dwarf_Die>*>(map));
    return DWARF_CB_OK;
  };
  if (is_new) dwarf_getfuncs(&unit->entries, add, &functions->second, 0);
  return covering(functions->second, address);
}

std::vector<Dwarf_Die> CodeIndex::scopes_at(uint64_t address) {
  std::vector<Dwarf_Die> scopes;
  for (std::optional<Dwarf_Die> scope = function_at(address); scope; scope = inner_scope(*scope, address))
    scopes.push_back(*scope);
  return scopes;
}

}  // namespace sonde::host

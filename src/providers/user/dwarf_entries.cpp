#include "providers/user/dwarf_entries.h"

#include <dwarf.h>

namespace sonde::providers {

std::vector<CompileUnit> units_of(Dwarf* dwarf) {
  std::vector<CompileUnit> units;
  CompileUnit unit{};
  uint8_t type = 0;
  for (Dwarf_CU* each = nullptr;
       dwarf_get_units(dwarf, each, &each, nullptr, &type, &unit.lines, &unit.entries) == 0;) {
    if (type != DW_UT_skeleton || unit.entries.addr == nullptr) unit.entries = unit.lines;
    if (type == DW_UT_compile || type == DW_UT_skeleton) units.push_back(unit);
  }
  return units;
}

std::string_view text_attribute(Dwarf_Die entry, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, attribute, &found));
  return text == nullptr ? "" : text;
}

bool has_attribute(Dwarf_Die entry, unsigned attribute) {
  return dwarf_hasattr_integrate(&entry, attribute) != 0;
}

std::optional<Dwarf_Die> bare_type(Dwarf_Die owner) {
  std::optional<Dwarf_Die> type = referred_entry(owner, DW_AT_type);
  if (!type || dwarf_peel_type(&*type, &*type) != 0) return std::nullopt;
  return referred_entry(*type, DW_AT_signature).value_or(*type);
}

}  // namespace sonde::providers

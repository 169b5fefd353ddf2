#include "host/binary/dwarf_entries.h"

#include <dwarf.h>

namespace sonde::host {

std::vector<CompileUnit> units_of(Dwarf* dwarf) {
  std::vector<CompileUnit> units;
  CompileUnit unit{};
  uint8_t type = 0;
  for (Dwarf_CU* each = nullptr;
       dwarf != nullptr && dwarf_get_units(dwarf, each, &each, nullptr, &type, &unit.lines, &unit.entries) == 0;) {
    if (type != DW_UT_skeleton || unit.entries.addr == nullptr) unit.entries = unit.lines;
    if (type == DW_UT_compile || type == DW_UT_skeleton) units.push_back(unit);
  }
  return units;
}

std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::vector<std::pair<uint64_t, uint64_t>> ranges_of(Dwarf_Die entry) {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
    if (start != 0 && start < end) ranges.emplace_back(start, end);
  }
  return ranges;
}

std::optional<Dwarf_Die> referred_entry(Dwarf_Die entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&entry, attribute, &found), &target) == nullptr)
    return std::nullopt;
  return target;
}

std::optional<uint64_t> number_attribute(Dwarf_Die entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, attribute, &found), &value) != 0) return std::nullopt;
  return value;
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

}  // namespace sonde::host

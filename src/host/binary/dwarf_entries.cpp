#include "host/binary/dwarf_entries.h"

#include <dwarf.h>
#include <bit>
#include <functional>

namespace sonde::host {

std::vector<CompileUnit> units_of(Dwarf* dwarf) {
  std::vector<CompileUnit> units;
  CompileUnit unit{};
  uint8_t type = 0;
  for (Dwarf_CU* each = nullptr; dwarf != nullptr && dwarf_get_units(dwarf, each, &each, nullptr, &type,
                                                                     &unit.lines, &unit.entries) == 0;) {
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

std::optional<uint64_t> member_offset(Dwarf_Die member) {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&member, DW_AT_data_member_location, &attribute) == nullptr) return 0;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1) return std::nullopt;
  return operations->number;
}

std::string enclosing_name(Dwarf_Die entry) {
  Dwarf_Die scope;
  if (dwarf_diecu(&entry, &scope, nullptr, nullptr) == nullptr) return {};
  // Entries are stored in order, so the way leads through the last child that does not come after it.
  for (int depth = 0; depth < kMaxTypeDepth; ++depth) {
    std::vector<Dwarf_Die> children = children_of(scope);
    std::erase_if(children, [&](const Dwarf_Die& child) { return std::less()(entry.addr, child.addr); });
    if (children.empty()) break;
    if (children.back().addr == entry.addr)
      return depth == 0 ? "" : std::string(text_attribute(scope, DW_AT_name));
    scope = children.back();
  }
  return {};
}

// With link-time optimisation, an origin has an origin too.
Dwarf_Die origin_of(Dwarf_Die entry) {
  Dwarf_Attribute attribute;
  for (int depth = 0; depth < kMaxTypeDepth; ++depth) {
    Dwarf_Die origin;
    if (dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute), &origin) == nullptr) break;
    entry = origin;
  }
  return entry;
}

std::optional<uint64_t> entry_address(Dwarf_Die function) {
  const auto ranges = ranges_of(function);
  if (ranges.empty()) return std::nullopt;
  Dwarf_Addr address = 0;
  return dwarf_entrypc(&function, &address) == 0 && address != 0 ? address : ranges.front().first;
}

std::string keyword_of(Dwarf_Die type) {
  switch (dwarf_tag(&type)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      return "struct ";
    case DW_TAG_union_type:
      return "union ";
    case DW_TAG_enumeration_type:
      return "enum ";
    default:
      return "";
  }
}

int language_of(Dwarf_Die entry) {
  // With link-time optimisation, the code's own unit may be of mixed languages.
  Dwarf_Die origin = origin_of(entry);
  Dwarf_Die unit;
  const int language = dwarf_diecu(&origin, &unit, nullptr, nullptr) == nullptr ? -1 : dwarf_srclang(&unit);
  return language >= 0 || dwarf_diecu(&entry, &unit, nullptr, nullptr) == nullptr ? language
                                                                                  : dwarf_srclang(&unit);
}

std::string_view producer_of(Dwarf_Die entry) {
  Dwarf_Die unit;
  return dwarf_diecu(&entry, &unit, nullptr, nullptr) == nullptr ? "" : text_attribute(unit, DW_AT_producer);
}

std::vector<SourceRow> source_rows(CompileUnit unit, uint64_t begin, uint64_t end) {
  Dwarf_Lines* table = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit.lines, &table, &count) != 0) return {};
  const auto address_of = [&](size_t index) {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(table, index), &address);
    return address;
  };
  size_t first = 0;
  for (size_t step = std::bit_floor(count); step != 0; step /= 2) {
    if (first + step <= count && address_of(first + step - 1) < begin) first += step;
  }
  std::vector<SourceRow> rows;
  for (size_t i = first; i < count && address_of(i) < end; ++i) {
    Dwarf_Line* line = dwarf_onesrcline(table, i);
    bool is_end = false;
    dwarf_lineendsequence(line, &is_end);
    if (is_end) continue;
    SourceRow& row = rows.emplace_back(address_of(i), dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &row.line);
    dwarf_linecol(line, &row.column);
    dwarf_linebeginstatement(line, &row.is_statement);
    dwarf_lineprologueend(line, &row.ends_prologue);
  }
  return rows;
}

}  // namespace sonde::host

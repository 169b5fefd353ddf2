#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "types/importer.h"

namespace sonde::types {

// The types and functions in a binary's debug information. A C++ class is a "struct".
class DwarfImporter : public Importer {
 public:
  DwarfImporter(TypeTable& table, Dwarf* dwarf) : table_(table), dwarf_(dwarf) {}

  Type find_type(std::string_view name) override;
  std::optional<Enumerator> find_enumerator(std::string_view name) override;
  void list_types(std::vector<std::string>& names) override;
  void list_constants(std::vector<std::string>& names) override;

  // Of a variable, a member or the result of a function.
  Type type_of(Dwarf_Die owner, std::string_view alias = {});
  Function prototype_of(Dwarf_Die function);

 private:
  using Dies = std::map<std::string, Dwarf_Die, std::less<>>;

  // Names are indexed a unit at a time, and only as far as a search needs. False when there are no more.
  bool index_next_unit();
  void index_children(Dwarf_Die parent, const std::string& scope, int depth);
  std::optional<Dwarf_Die> search(const Dies& index, std::string_view name);

  Type import(Dwarf_Die die, std::string_view alias = {});
  Type convert(Dwarf_Die die, std::string_view alias);
  Type number(Dwarf_Die die);
  Type array(Dwarf_Die die);
  Type enumeration(Dwarf_Die die, std::string_view alias);
  Type structure(Dwarf_Die die, std::string_view alias);
  Type define_once(Dwarf_Die die, TypeInfo info);
  Type member_type(Dwarf_Die member);
  std::vector<Field> members(Dwarf_Die die);

  TypeTable& table_;
  Dwarf* dwarf_;
  std::optional<std::vector<Dwarf_Die>> unindexed_;  // units, the next one last
  Dies types_;                                       // by their qualified names
  Dies nested_types_;                                // the others once more, by their own names
  Dies enumerators_;                                 // each with its enum
  std::unordered_map<const void*, Type> imported_;
  // Every unit repeats the types that it uses. The key is the name, the size and an outline of the members.
  std::map<std::tuple<std::string, uint32_t, std::string>, Type> named_;
};

}  // namespace sonde::types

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

  std::optional<Function> function_at(uint64_t address);

 private:
  using Dies = std::map<std::string, Dwarf_Die, std::less<>>;
  struct Code {
    uint64_t end;
    Dwarf_Die die;
  };
  using CodeMap = std::map<uint64_t, Code>;  // by start

  static void add_ranges(Dwarf_Die ranged, Dwarf_Die die, CodeMap& code);
  static std::optional<Dwarf_Die> covering(const CodeMap& code, uint64_t address);

  void index_names();
  void index_children(Dwarf_Die parent, int depth);
  Type type_of(Dwarf_Die owner, std::string_view alias = {});
  Type parameter_type(Dwarf_Die owner);
  Type import(Dwarf_Die die, std::string_view alias = {});
  Type convert(Dwarf_Die die, std::string_view alias);
  Type number(Dwarf_Die die);
  Type array(Dwarf_Die die);
  Type enumeration(Dwarf_Die die, std::string_view alias);
  Type structure(Dwarf_Die die, std::string_view alias);
  Type define_once(Dwarf_Die die, TypeInfo info);
  std::vector<Field> members(Dwarf_Die die);

  TypeTable& table_;
  Dwarf* dwarf_;
  bool has_names_ = false;
  Dies types_;
  Dies enumerators_;  // each with its enum
  CodeMap units_;
  std::unordered_map<const void*, CodeMap> functions_;  // of each unit that was needed
  std::unordered_map<const void*, Type> imported_;
  // Every unit repeats the types that it uses. The key is name, size and line.
  std::map<std::tuple<std::string, uint32_t, uint64_t>, Type> named_;
};

}  // namespace sonde::types

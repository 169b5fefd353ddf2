#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sonde::host {

// Damaged debug information may have cycles.
inline constexpr int kMaxTypeDepth = 32;

struct CompileUnit {
  Dwarf_Die lines;    // has the line table and the address ranges
  Dwarf_Die entries;  // the same, or its .dwo part
};

std::vector<CompileUnit> units_of(Dwarf* dwarf);

std::vector<Dwarf_Die> children_of(Dwarf_Die parent);
// The code of a unit, function or block, as starts and ends, without what the linker has dropped.
std::vector<std::pair<uint64_t, uint64_t>> ranges_of(Dwarf_Die entry);

// These follow abstract origins and specifications. `attribute` is a DW_AT_*.
std::optional<Dwarf_Die> referred_entry(Dwarf_Die entry, unsigned attribute);
std::optional<uint64_t> number_attribute(Dwarf_Die entry, unsigned attribute);
std::string_view text_attribute(Dwarf_Die entry, unsigned attribute);
bool has_attribute(Dwarf_Die entry, unsigned attribute);
// The type of `owner`, past typedefs and qualifiers; nothing for void.
std::optional<Dwarf_Die> bare_type(Dwarf_Die owner);

// "struct ", "union " or "enum ", as a script writes it before the name. Empty for any other entry.
std::string keyword_of(Dwarf_Die type);

// Where a member or a base lies in its struct, in bytes. Nothing for a virtual base.
std::optional<uint64_t> member_offset(Dwarf_Die member);
// The namespace or struct around an entry. It takes a search of the unit.
std::string enclosing_name(Dwarf_Die entry);
// The entry that a concrete function, copy or variable is an instance of, or else itself.
Dwarf_Die origin_of(Dwarf_Die entry);
// Where a function or an inlined copy begins.
std::optional<uint64_t> entry_address(Dwarf_Die function);
// The DW_LANG_* and the compiler of the unit that has the entry.
int language_of(Dwarf_Die entry);
std::string_view producer_of(Dwarf_Die entry);

// A row of the line table.
struct SourceRow {
  uint64_t address = 0;
  const char* file = nullptr;  // equal files of one unit have equal pointers
  int line = 0;
  int column = 0;
  bool is_statement = false;
  bool ends_prologue = false;
};
// Those with addresses in [begin, end), in their order.
std::vector<SourceRow> source_rows(CompileUnit unit, uint64_t begin = 0, uint64_t end = UINT64_MAX);

}  // namespace sonde::host

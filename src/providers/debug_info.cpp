#include "providers/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/suggest.h"
#include "host/text.h"

namespace sonde::providers {
namespace {

constexpr int kMaxTypeDepth = 32;

struct Unit {
  Dwarf_Die lines;    // has the line table and the address ranges
  Dwarf_Die entries;  // the same, or its .dwo part
};

std::vector<Unit> units_of(Dwarf* dwarf) {
  std::vector<Unit> units;
  Unit unit{};
  uint8_t type = 0;
  for (Dwarf_CU* each = nullptr;
       dwarf_get_units(dwarf, each, &each, nullptr, &type, &unit.lines, &unit.entries) == 0;) {
    if (type != DW_UT_skeleton || unit.entries.addr == nullptr) unit.entries = unit.lines;
    if (type == DW_UT_compile || type == DW_UT_skeleton) units.push_back(unit);
  }
  return units;
}

std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

std::string full_path(Dwarf_Die& unit, std::string_view file) {
  Dwarf_Attribute attribute;
  const std::string_view directory =
      text_or_empty(dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute)));
  std::vector<std::string_view> kept;
  const std::string joined =
      file.starts_with('/') ? std::string(file) : fmt::format("{}/{}", directory, file);
  for (const std::string_view part : host::split(joined, '/')) {
    if (part == ".." && !kept.empty()) {
      kept.pop_back();
    } else if (part != ".") {
      kept.push_back(part);
    }
  }
  std::string path;
  for (const std::string_view part : kept) path += fmt::format("/{}", part);
  return path;
}

bool names_file(std::string_view wanted, std::string_view path) {
  while (wanted.starts_with("./") || wanted.starts_with("../")) wanted.remove_prefix(wanted.find('/') + 1);
  return wanted.starts_with('/') ? path == wanted : path.ends_with(fmt::format("/{}", wanted));
}

// Tells apart the functions, and their inlined copies.
const void* innermost_function(Unit& unit, uint64_t address) {
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes(&unit.entries, address, &scopes);
  const void* function = unit.entries.addr;
  for (Dwarf_Die& scope : std::span(scopes, std::max(count, 0))) {
    if (dwarf_tag(&scope) != DW_TAG_subprogram && dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    function = scope.addr;
    break;
  }
  std::free(scopes);  // NOLINT(cppcoreguidelines-no-malloc): libdw allocated it
  return function;
}

struct LineSearch {
  std::set<std::string> other_files;  // base names
  std::set<std::string> files;        // that have the wanted name
  std::set<uint64_t> lines;           // in those, with statements
  std::map<const void*, uint64_t> first_addresses;
};

void search_unit(Unit& unit, const SourceLine& wanted, LineSearch& search) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit.lines, &rows, &count) != 0) return;
  const char* last_file = nullptr;
  bool is_wanted = false;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(rows, i);
    if (const char* file = dwarf_linesrc(row, nullptr, nullptr); file != std::exchange(last_file, file)) {
      const std::string path = full_path(unit.lines, text_or_empty(file));
      is_wanted = names_file(wanted.file, path);
      is_wanted ? search.files.insert(path) : search.other_files.emplace(host::base_name(path));
    }
    if (!is_wanted) continue;
    int line = 0;
    int column = 0;
    bool is_statement = false;
    bool is_end = false;
    Dwarf_Addr address = 0;
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    dwarf_linebeginstatement(row, &is_statement);
    dwarf_lineendsequence(row, &is_end);
    dwarf_lineaddr(row, &address);
    if (!is_statement || is_end) continue;
    search.lines.insert(line);
    if (std::cmp_equal(line, wanted.line) && (wanted.column == 0 || std::cmp_equal(column, wanted.column))) {
      search.first_addresses.emplace(innermost_function(unit, address), address);  // rows ascend
    }
  }
}

std::string spell_dwarf_type(Dwarf_Die* user, int depth) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (depth > kMaxTypeDepth ||
      dwarf_formref_die(dwarf_attr_integrate(user, DW_AT_type, &attribute), &type) == nullptr)
    return "void";
  std::string name(text_or_empty(dwarf_diename(&type)));
  const auto inner = [&] { return spell_dwarf_type(&type, depth + 1); };
  switch (dwarf_tag(&type)) {
    case DW_TAG_pointer_type:
      return inner() + "*";
    case DW_TAG_reference_type:
      return inner() + "&";
    case DW_TAG_rvalue_reference_type:
      return inner() + "&&";
    case DW_TAG_const_type: {
      const std::string target = inner();
      return target.ends_with('*') ? target + " const" : "const " + target;
    }
    case DW_TAG_array_type:
      return inner() + "[]";
    case DW_TAG_subroutine_type:
      return inner() + " ()";
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      return "struct " + name;
    case DW_TAG_union_type:
      return "union " + name;
    case DW_TAG_enumeration_type:
      return "enum " + name;
    default:
      return name.empty() ? inner() : name;
  }
}

int register_at_entry(Dwarf_Die* parameter, uint64_t address) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_attr(parameter, DW_AT_location, &location) == nullptr ||
      dwarf_getlocation_addr(&location, address, &operations, &count, 1) != 1 || count != 1 ||
      operations->atom < DW_OP_reg0 || operations->atom > DW_OP_reg15) {
    return -1;
  }
  // One location for the whole function may be where the prologue puts it: a register that callees save.
  const int number = operations->atom - DW_OP_reg0;
  const bool is_saved = number == 3 || number == 6 || number >= 12;
  return dwarf_whatform(&location) == DW_FORM_exprloc && is_saved ? -1 : number;
}

std::optional<Dwarf_Die> function_entry(Dwarf* dwarf, uint64_t address) {
  struct Search {
    uint64_t address;
    std::optional<Dwarf_Die> found;
  } search{.address = address};
  const auto visit = [](Dwarf_Die* function, void* state) -> int {
    auto& self = *static_cast<Search*>(state);
    if (dwarf_haspc(function, self.address) != 1) return DWARF_CB_OK;
    self.found = *function;
    return DWARF_CB_ABORT;
  };
  // Clang writes no index of addresses.
  if (Dwarf_Die unit; dwarf_addrdie(dwarf, address, &unit) != nullptr)
    dwarf_getfuncs(&unit, visit, &search, 0);
  if (search.found) return search.found;
  for (Unit& unit : units_of(dwarf)) {
    if (!search.found && dwarf_haspc(&unit.lines, address) == 1)
      dwarf_getfuncs(&unit.entries, visit, &search, 0);
  }
  return search.found;
}

}  // namespace

Outcome<std::vector<uint64_t>> addresses_of_line(Dwarf* dwarf, const SourceLine& wanted) {
  LineSearch search;
  for (Unit& unit : units_of(dwarf)) search_unit(unit, wanted, search);
  if (search.files.empty()) {
    const std::vector<std::string> names(search.other_files.begin(), search.other_files.end());
    return missing(fmt::format("the binary has no code from a file '{}'", wanted.file),
                   did_you_mean(host::base_name(wanted.file), names));
  }
  if (search.files.size() > 1) {
    return malformed(
        fmt::format("'{}' names more than one source file", wanted.file),
        fmt::format("give more of its path, as in {} or {}", *search.files.begin(), *search.files.rbegin()));
  }
  std::set<uint64_t> addresses;
  for (const auto& entry : search.first_addresses) addresses.insert(entry.second);
  if (!addresses.empty()) return std::vector<uint64_t>(addresses.begin(), addresses.end());
  if (search.lines.contains(wanted.line)) {
    return missing(
        fmt::format("no statement starts at column {} of {}:{}", wanted.column, wanted.file, wanted.line),
        "leave out the column");
  }
  const auto next = search.lines.upper_bound(wanted.line);
  return missing(fmt::format("no statement starts at {}:{}", wanted.file, wanted.line),
                 next == search.lines.end() ? "the file's code ends before that line"
                                            : fmt::format("the next line with one is {}", *next));
}

std::vector<DeclaredParameter> declared_parameters(Dwarf* dwarf, uint64_t address) {
  std::vector<DeclaredParameter> parameters;
  std::optional<Dwarf_Die> function = dwarf == nullptr ? std::nullopt : function_entry(dwarf, address);
  Dwarf_Die child;
  for (bool more = function && dwarf_child(&*function, &child) == 0; more;
       more = dwarf_siblingof(&child, &child) == 0) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) continue;
    parameters.push_back({.name = std::string(text_or_empty(dwarf_diename(&child))),
                          .type = spell_dwarf_type(&child, 0),
                          .entry_register = register_at_entry(&child, address)});
  }
  return parameters;
}

}  // namespace sonde::providers

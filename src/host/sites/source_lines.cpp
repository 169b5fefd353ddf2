#include "host/sites/source_lines.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <span>

#include "base/suggest.h"
#include "base/text.h"
#include "host/binary/dwarf_entries.h"
#include "host/binary/source/dwarf_source.h"

namespace sonde::sites {
namespace {

bool names_file(std::string_view wanted, std::string_view path) {
  while (wanted.starts_with("./") || wanted.starts_with("../")) wanted.remove_prefix(wanted.find('/') + 1);
  return path == wanted || (!wanted.starts_with('/') && path.ends_with(fmt::format("/{}", wanted)));
}

// Tells apart the functions, and their inlined copies.
const void* innermost_function(host::CompileUnit& unit, uint64_t address) {
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes(&unit.entries, address, &scopes);
  const void* function = unit.entries.addr;
  for (Dwarf_Die& scope : std::span(scopes, std::max(count, 0))) {
    if (dwarf_tag(&scope) != DW_TAG_subprogram && dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    function = scope.addr;
    break;
  }
  std::free(scopes);  // libdw allocated it
  return function;
}

struct LineSearch {
  std::set<std::string> other_files;  // base names
  std::set<std::string> files;        // that have the wanted name
  std::set<uint64_t> lines;           // in those, with statements
  std::map<const void*, uint64_t> first_addresses;

  // Whether it is the wanted one.
  bool add_file(const SourceLine& wanted, std::string_view path) {
    const bool is_wanted = names_file(wanted.file, path);
    is_wanted ? files.emplace(path) : other_files.emplace(base_name(path));
    return is_wanted;
  }
};

void search_unit(host::CompileUnit& unit, const SourceLine& wanted, LineSearch& search) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit.lines, &rows, &count) != 0) return;
  const char* last_file = nullptr;
  bool is_wanted = false;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(rows, i);
    if (const char* file = dwarf_linesrc(row, nullptr, nullptr); file != std::exchange(last_file, file)) {
      is_wanted = search.add_file(wanted, host::source_path(unit.lines, file == nullptr ? "" : file));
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

Outcome<std::vector<uint64_t>> addresses_found(const LineSearch& search, const SourceLine& wanted) {
  if (search.files.empty()) {
    const std::vector<std::string> names(search.other_files.begin(), search.other_files.end());
    return missing(fmt::format("the binary has no code from a file '{}'", wanted.file),
                   did_you_mean(base_name(wanted.file), names));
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

}  // namespace

Outcome<std::vector<uint64_t>> addresses_of_line(Dwarf* dwarf, const SourceLine& wanted) {
  LineSearch search;
  for (host::CompileUnit& unit : host::units_of(dwarf)) search_unit(unit, wanted, search);
  return addresses_found(search, wanted);
}

Outcome<std::vector<uint64_t>> addresses_of_line(const host::GoTable& table, const SourceLine& wanted) {
  LineSearch search;
  const char* last_file = nullptr;
  bool is_wanted = false;
  table.for_each_row([&](const host::GoTable::Row& row) {
    if (row.file.data() != std::exchange(last_file, row.file.data()))
      is_wanted = search.add_file(wanted, row.file);
    if (!is_wanted) return;
    search.lines.insert(row.line);
    if (row.line == wanted.line && wanted.column == 0)
      search.first_addresses.emplace(row.function, row.address);
  });
  return addresses_found(search, wanted);
}

}  // namespace sonde::sites

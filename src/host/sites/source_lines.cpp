#include "host/sites/source_lines.h"

#include <dwarf.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/suggest.h"
#include "base/text.h"
#include "host/binary/dwarf_entries.h"
#include "host/binary/source/dwarf_source.h"
#include "host/sites/attach_point.h"

namespace sonde::sites {
namespace {

bool names_file(std::string_view wanted, std::string_view path) {
  while (wanted.starts_with("./") || wanted.starts_with("../")) wanted.remove_prefix(wanted.find('/') + 1);
  return path == wanted || (!wanted.starts_with('/') && path.ends_with(fmt::format("/{}", wanted)));
}

// Statements of a caller and of what is inlined into it may begin at one instruction. The row is of the
// function that is declared nearest above it.
SourcePlace place_of(host::CodeIndex& index, const host::SourceRow& row) {
  SourcePlace place{.address = row.address, .line = static_cast<uint32_t>(row.line)};
  int nearest = -1;
  for (Dwarf_Die& scope : index.scopes_at(row.address)) {
    if (dwarf_tag(&scope) == DW_TAG_lexical_block) continue;
    int line = 0;
    dwarf_decl_line(&scope, &line);
    const char* const file = dwarf_decl_file(&scope);
    const bool is_above = line <= row.line &&
                          (file == nullptr || row.file == nullptr || base_name(file) == base_name(row.file));
    // Without a line, as in some versions of Go, the innermost one is taken.
    const int rank = is_above ? (line == 0 ? row.line : line) : -1;
    if (rank < nearest) continue;
    nearest = rank;
    place.scope = scope.addr;
    place.is_in_copy = dwarf_tag(&scope) == DW_TAG_inlined_subroutine;
  }
  return place;
}

struct LineSearch {
  std::set<std::string> other_files;                // base names
  std::set<std::string> files;                      // that have the wanted name
  std::set<uint64_t> lines;                         // in those, with statements
  std::map<const void*, SourcePlace> first_places;  // by function or copy

  // Whether it is the wanted one.
  bool add_file(const SourceLine& wanted, std::string_view path) {
    const bool is_wanted = names_file(wanted.file, path);
    is_wanted ? files.emplace(path) : other_files.emplace(base_name(path));
    return is_wanted;
  }
};

void search_unit(host::CodeIndex& index, const host::CompileUnit& unit, const SourceLine& wanted,
                 LineSearch& search) {
  std::map<const char*, bool> is_wanted;
  for (const host::SourceRow& row : host::source_rows(unit)) {
    const auto [file, is_new] = is_wanted.try_emplace(row.file);
    if (is_new)
      file->second =
          search.add_file(wanted, host::source_path(unit.lines, row.file == nullptr ? "" : row.file));
    if (!file->second || !row.is_statement) continue;
    search.lines.insert(row.line);
    if (std::cmp_equal(row.line, wanted.line) &&
        (wanted.column == 0 || std::cmp_equal(row.column, wanted.column))) {
      const SourcePlace place = place_of(index, row);
      search.first_places.emplace(place.scope != nullptr ? place.scope : unit.entries.addr,
                                  place);  // rows ascend
    }
  }
}

Outcome<std::vector<SourcePlace>> places_found(const LineSearch& search, const SourceLine& wanted) {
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
  std::vector<SourcePlace> places;
  for (const auto& entry : search.first_places) places.push_back(entry.second);
  std::ranges::sort(places, {}, [](const SourcePlace& each) { return std::pair(each.address, each.scope); });
  if (!places.empty()) return places;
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

std::string SourceLine::name() const {
  return fmt::format("@{}:{}{}", file, line, column == 0 ? "" : fmt::format(":{}", column));
}

Outcome<SourceLine> parse_source_line(std::span<const std::string> parts) {
  if (parts.size() < 2 || parts.size() > 3)
    return malformed("a source line is written @FILE:LINE or @FILE:LINE:COLUMN");
  SourceLine line{.file = parts[0].substr(parts[0].rfind('@') + 1)};
  line.line = TRY(parse_count(parts[1], "line"));
  if (parts.size() == 3) line.column = TRY(parse_count(parts[2], "column"));
  return line;
}

Outcome<std::vector<SourcePlace>> places_of_line(host::CodeIndex& index, const SourceLine& wanted) {
  LineSearch search;
  for (const host::CompileUnit& unit : host::units_of(index.dwarf()))
    search_unit(index, unit, wanted, search);
  return places_found(search, wanted);
}

Outcome<std::vector<SourcePlace>> places_of_line(const host::GoTable& table, const SourceLine& wanted) {
  LineSearch search;
  const char* last_file = nullptr;
  bool is_wanted = false;
  table.for_each_row([&](const host::GoTable::Row& row) {
    if (row.file.data() != std::exchange(last_file, row.file.data()))
      is_wanted = search.add_file(wanted, row.file);
    if (!is_wanted) return;
    search.lines.insert(row.line);
    if (row.line == wanted.line && wanted.column == 0)
      search.first_places.emplace(row.function, SourcePlace{.address = row.address, .line = row.line});
  });
  return places_found(search, wanted);
}

FunctionLines lines_of(host::CodeIndex& index, Dwarf_Die scope) {
  std::map<std::string_view, std::map<int, SourcePlace>> files;
  FunctionLines lines;
  auto ranges = host::ranges_of(scope);
  std::ranges::sort(ranges);
  for (const auto& [begin, end] : ranges) {
    const std::optional<host::CompileUnit> unit = index.unit_at(begin);
    if (!unit) continue;
    for (const host::SourceRow& row : host::source_rows(*unit, begin, end)) {
      if (!row.is_statement || row.line == 0 || row.file == nullptr || files[row.file].contains(row.line))
        continue;
      const SourcePlace place = place_of(index, row);
      if (place.scope == scope.addr) files[row.file].emplace(row.line, place);
    }
  }
  // Lines of other files may be left over from what was inlined.
  const char* const declared = dwarf_decl_file(&scope);
  const auto own = std::ranges::max_element(files, {}, [&](const auto& file) {
    return std::pair(declared != nullptr && base_name(declared) == base_name(file.first), file.second.size());
  });
  if (own == files.end()) return lines;
  lines.file = base_name(own->first);
  for (const auto& entry : own->second) lines.places.push_back(entry.second);
  return lines;
}

}  // namespace sonde::sites

#include "host/binary/source/dwarf_source.h"

#include <dwarf.h>
#include <fmt/core.h>

#include <filesystem>
#include <ranges>

#include "host/binary/demangle.h"

namespace sonde::host {
namespace {

SourceFrame frame_in(Dwarf_Die unit, const char* file, uint64_t line) {
  return {.file = file == nullptr ? "" : source_path(unit, file), .line = static_cast<uint32_t>(line)};
}

// As its symbol would be, so that a profile takes the inlined and the called copies for one function.
std::string name_of(Dwarf_Die inlined, bool demangles) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    const std::string_view name = text_attribute(inlined, attribute);
    if (!name.empty()) return demangles ? demangle(name) : std::string(name);
  }
  return "[unknown]";
}

SourceFrame call_site_of(Dwarf_Die inlined, Dwarf_Die unit) {
  const std::optional<uint64_t> file = number_attribute(inlined, DW_AT_call_file);
  Dwarf_Files* files = nullptr;
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return frame_in(unit, dwarf_filesrc(files, *file, nullptr, nullptr),
                  number_attribute(inlined, DW_AT_call_line).value_or(0));
}

}  // namespace

std::string source_path(Dwarf_Die unit, std::string_view file) {
  const std::string_view directory = text_attribute(unit, DW_AT_comp_dir);
  // libdw has already joined the files that lie in the directory itself.
  const bool is_whole =
      file.starts_with('/') || directory.empty() || file.starts_with(fmt::format("{}/", directory));
  return std::filesystem::path(is_whole ? std::string(file) : fmt::format("{}/{}", directory, file))
      .lexically_normal();
}

SourceFrames source_at(CodeIndex& index, uint64_t address, bool demangles) {
  std::optional<CompileUnit> unit = index.unit_at(address);
  Dwarf_Line* const row = unit ? dwarf_getsrc_die(&unit->lines, address) : nullptr;
  int line = 0;
  if (dwarf_lineno(row, &line) != 0) return {};
  SourceFrames frames{frame_in(unit->lines, dwarf_linesrc(row, nullptr, nullptr), line)};
  std::vector<Dwarf_Die> scopes = index.scopes_at(address);
  for (Dwarf_Die& scope : std::views::reverse(scopes)) {
    if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    frames.back().inlined_function = name_of(scope, demangles);
    frames.push_back(call_site_of(scope, unit->lines));
  }
  return frames;
}

}  // namespace sonde::host

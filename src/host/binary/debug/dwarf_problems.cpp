#include "host/binary/debug/dwarf_problems.h"

#include <dwarf.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "base/directory.h"
#include "base/text.h"

namespace sonde::host {
namespace {

std::string damaged() { return fmt::format("is damaged ({})", dwarf_errmsg(-1)); }

// libdw passes over a section that it cannot decompress, which therefore stays marked as compressed.
std::string why_still_compressed(Elf* elf) {
  constexpr uint32_t kZstd = 2;  // ELFCOMPRESS_ZSTD
  for (const char* name : {".debug_info", ".debug_abbrev", ".debug_str", ".debug_line", ".debug_line_str",
                           ".debug_loclists", ".debug_rnglists", ".debug_addr", ".debug_str_offsets"}) {
    GElf_Chdr header;
    if (gelf_getchdr(find_section(elf, name), &header) == nullptr) continue;
    if (header.ch_type != kZstd) return fmt::format("is damaged ({} cannot be decompressed)", name);
    return "is compressed with zstd, which this libdw cannot read; convert it with objcopy "
           "--compress-debug-sections=zlib";
  }
  return {};
}

// Unlike text_attribute(), this never makes libdw look for another file's entries.
std::string_view own_text(Dwarf_Die entry, unsigned attribute) {
  Dwarf_Attribute found;
  const char* const text = dwarf_formstring(dwarf_attr(&entry, attribute, &found));
  return text == nullptr ? "" : text;
}

std::string_view dwo_name(Dwarf_Die skeleton) {
  const std::string_view name = own_text(skeleton, DW_AT_dwo_name);
  return name.empty() ? own_text(skeleton, DW_AT_GNU_dwo_name) : name;
}

std::string in_directory(std::string_view directory, std::string_view name) {
  return name.starts_with('/') ? std::string(name) : fmt::format("{}/{}", directory, name);
}

// libdw opens whatever a unit names, and opening a device or a FIFO may act or block.
std::string why_unsafe_to_follow(Dwarf* dwarf, const std::string& path) {
  const std::string home(directory_name(real_path(path)));
  uint8_t type = 0;
  Dwarf_Die unit;
  for (Dwarf_CU* each = nullptr; dwarf_get_units(dwarf, each, &each, nullptr, &type, &unit, nullptr) == 0;) {
    if (type != DW_UT_skeleton) continue;
    for (const std::string& directory : {home, in_directory(home, own_text(unit, DW_AT_comp_dir))}) {
      const std::string dwo = in_directory(directory, dwo_name(unit));
      struct stat status{};
      if (stat(dwo.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
        return fmt::format("is split into {}, which is not a regular file", dwo);
    }
  }
  return {};
}

// Stepping over an entry decodes all that is inside it, unless it says where it ends.
bool has_sound_entries(Dwarf_Die unit) {
  Dwarf_Die child;
  int status = dwarf_child(&unit, &child);
  while (status == 0) status = dwarf_tag(&child) == DW_TAG_invalid ? -1 : dwarf_siblingof(&child, &child);
  return status > 0;
}

}  // namespace

std::string why_unusable(const ElfFile& file, Dwarf* dwarf) {
  const std::string refusal = dwarf == nullptr ? damaged() : "";
  std::string problem = why_still_compressed(dwarf == nullptr ? file.elf() : dwarf_getelf(dwarf));
  if (!problem.empty()) return problem;
  if (dwarf == nullptr) return refusal;
  if (file.has_dwarf("sup"))
    return "is partly in a supplementary file (.debug_sup), which sonde cannot read; run dwz without "
           "--dwarf-5";
  return why_unsafe_to_follow(dwarf, file.path());
}

std::string why_incomplete(Dwarf* dwarf, const std::string& binary) {
  uint8_t type = 0;
  Dwarf_Die unit;
  Dwarf_Die split;
  int status = 0;
  for (Dwarf_CU* each = nullptr;
       (status = dwarf_get_units(dwarf, each, &each, nullptr, &type, &unit, &split)) == 0;) {
    if (unit.addr == nullptr) return "is damaged (a unit has an unknown version or type)";
    if (type == DW_UT_skeleton && split.addr == nullptr) {
      if (is_regular_file(binary + ".dwp"))
        return fmt::format("is packaged in {}.dwp, which this libdw cannot read; keep the .dwo files",
                           binary);
      return fmt::format("is split, and {} is missing or from another build",
                         in_directory(own_text(unit, DW_AT_comp_dir), dwo_name(unit)));
    }
    if (!has_sound_entries(type == DW_UT_skeleton ? split : unit)) return damaged();
  }
  return status < 0 ? damaged() : "";
}

}  // namespace sonde::host

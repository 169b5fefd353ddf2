#include "host/binary/linkage.h"

#include <algorithm>
#include <initializer_list>

#include "arch/arch.h"
#include "base/bytes.h"
#include "base/directory.h"
#include "base/text.h"

namespace sonde::host {
namespace {

std::vector<Linkage::Section> sections_named(const ElfFile& file,
                                             std::initializer_list<std::string_view> names) {
  std::vector<Linkage::Section> sections;
  for (const std::string_view name : names) {
    GElf_Shdr header;
    if (gelf_getshdr(file.section(name), &header) != nullptr)
      sections.push_back({header.sh_addr, header.sh_size});
  }
  return sections;
}

void read_libraries(const ElfFile& file, std::string_view names, Linkage& linkage) {
  Elf_Data* const data = elf_getdata(file.section_of_type(SHT_DYNAMIC), nullptr);
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
    const std::string_view name = c_string_at(names, entry.d_un.d_val);
    if (entry.d_tag == DT_NEEDED) linkage.libraries.push_back(name);
    if (entry.d_tag == DT_SONAME) linkage.soname = name;
    if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) linkage.run_path = name;
  }
}

}  // namespace

std::vector<Linkage::Section> stub_sections(const ElfFile& file) {
  return sections_named(file, {".plt", ".plt.sec", ".plt.got", ".iplt"});
}

Linkage read_linkage(const ElfFile& file) {
  Linkage linkage{.stubs = stub_sections(file)};
  const std::string_view names = section_bytes(file.section(".dynstr"));
  read_libraries(file, names, linkage);

  Elf_Data* const symbols = elf_getdata(file.section_of_type(SHT_DYNSYM), nullptr);
  GElf_Sym symbol;
  for (int i = 1; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
    if (symbol.st_shndx == SHN_UNDEF) linkage.imports.insert(c_string_at(names, symbol.st_name));
  }

  // Pointers elsewhere are variables, which the program may change.
  const std::vector<Linkage::Section> tables = sections_named(file, {".got", ".got.plt"});
  for (const std::string_view name : {".rela.dyn", ".rela.plt"}) {
    Elf_Data* const data = elf_getdata(file.section(name), nullptr);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(data, i, &entry) != nullptr; ++i) {
      if (std::ranges::none_of(tables, [&](const auto& table) { return table.contains(entry.r_offset); }))
        continue;
      Linkage::Slot slot{.address = static_cast<uint64_t>(entry.r_addend),
                         .is_resolved_by_code = GELF_R_TYPE(entry.r_info) == arch::kIndirectRelocation};
      if (gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol) != nullptr)
        slot.symbol = c_string_at(names, symbol.st_name);
      linkage.slots.emplace(entry.r_offset, slot);
    }
  }
  return linkage;
}

std::vector<std::string> paths_to_try(const Linkage& linkage, const std::string& path,
                                      std::string_view library) {
  constexpr std::string_view kOrigin = "$ORIGIN";
  std::vector<std::string> paths;
  for (const std::string_view directory : split(linkage.run_path, ':')) {
    const bool is_relative = directory.starts_with(kOrigin);
    paths.push_back(fmt::format("{}{}/{}", is_relative ? directory_name(path) : "",
                                directory.substr(is_relative ? kOrigin.size() : 0), library));
  }
  return paths;
}

}  // namespace sonde::host

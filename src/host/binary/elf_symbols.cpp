#include "host/binary/elf_symbols.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string_view>
#include <tuple>

#include "base/bytes.h"
#include "host/binary/source/go_table.h"

namespace sonde::host {
namespace {

using Kind = Binary::Symbol::Kind;

// Assembly often leaves a function without a type. Local labels and end markers are not functions.
bool is_untyped_function(const GElf_Sym& symbol, Elf* elf) {
  GElf_Shdr section;
  return GELF_ST_BIND(symbol.st_info) != STB_LOCAL &&
         gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section) != nullptr &&
         (section.sh_flags & SHF_EXECINSTR) != 0 && symbol.st_value - section.sh_addr < section.sh_size;
}

std::optional<Kind> kind_of(const GElf_Sym& symbol, Elf* elf, LookUp look_up) {
  // A program that is not relocated gives an imported function the address of its stub.
  const bool is_wanted_stub = look_up == LookUp::kByAddress && symbol.st_value != 0;
  if (symbol.st_shndx == SHN_ABS || (symbol.st_shndx == SHN_UNDEF && !is_wanted_stub)) return std::nullopt;
  switch (GELF_ST_TYPE(symbol.st_info)) {
    case STT_FUNC:
      return Kind::kFunction;
    case STT_GNU_IFUNC:
      return Kind::kIndirectFunction;
    case STT_OBJECT:
      return Kind::kData;
    case STT_NOTYPE:
      if (is_untyped_function(symbol, elf)) return Kind::kFunction;
      return look_up == LookUp::kByName ? std::optional(Kind::kData) : std::nullopt;
    default:
      return std::nullopt;
  }
}

void add_symbols(const ElfFile& file, uint32_t table_type, LookUp look_up,
                 std::vector<Binary::Symbol>& symbols) {
  constexpr uint16_t kHiddenVersion = 0x8000;
  Elf_Scn* table = file.section_of_type(table_type);
  GElf_Shdr header;
  if (gelf_getshdr(table, &header) == nullptr) return;
  Elf_Data* data = elf_getdata(table, nullptr);
  const std::string_view names = section_bytes(elf_getscn(file.elf(), header.sh_link));
  const std::string_view versions =
      table_type == SHT_DYNSYM ? section_bytes(file.section_of_type(SHT_GNU_versym)) : "";
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    const std::optional<Kind> kind = kind_of(symbol, file.elf(), look_up);
    const std::string_view name = c_string_at(names, symbol.st_name);
    if (!kind || name.empty()) continue;
    const size_t at = name.find('@');
    const bool is_hidden = (read_as<uint16_t>(versions, i * sizeof(uint16_t)) & kHiddenVersion) != 0;
    symbols.push_back(
        {.name = name.substr(0, at),
         .address = symbol.st_value,
         .size = symbol.st_size,
         .kind = *kind,
         .is_old_version = is_hidden || (at != std::string_view::npos && !name.contains("@@"))});
  }
}

uint64_t symbol_table_size(const ElfFile& file) {
  GElf_Shdr header;
  return gelf_getshdr(file.section_of_type(SHT_SYMTAB), &header) == nullptr ? 0 : header.sh_size;
}

}  // namespace

std::vector<Binary::Symbol> read_symbols(const ElfFile& binary, const ElfFile* debug_file, LookUp look_up) {
  std::vector<Binary::Symbol> symbols;
  add_symbols(binary, SHT_DYNSYM, look_up, symbols);
  // A binary may be stripped of only some of its symbols.
  const bool is_stripped =
      debug_file != nullptr && symbol_table_size(*debug_file) > symbol_table_size(binary);
  add_symbols(is_stripped ? *debug_file : binary, SHT_SYMTAB, look_up, symbols);
  if (is_stripped || symbol_table_size(binary) != 0) return symbols;
  if (const std::optional<GoTable> table = GoTable::of(binary))
    std::ranges::copy(table->functions(), std::back_inserter(symbols));
  return symbols;
}

bool is_preferred_alias(const Binary::Symbol& a, const Binary::Symbol& b) {
  if (a.size != b.size) return a.size > b.size;
  const auto ornament = [](std::string_view name) {
    return std::tuple(name.find_first_not_of('_'), name.size(), name);
  };
  return ornament(a.name) < ornament(b.name);
}

}  // namespace sonde::host

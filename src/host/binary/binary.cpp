#include "host/binary/binary.h"

#include <algorithm>
#include <tuple>

#include "arch/arch.h"
#include "host/binary/debug_file.h"
#include "host/binary/elf_file.h"
#include "host/binary/elf_symbols.h"
#include "host/binary/usdt_notes.h"

namespace sonde::host {
namespace {

void sort_symbols(std::vector<Binary::Symbol>& symbols) {
  std::ranges::sort(symbols, [](const Binary::Symbol& a, const Binary::Symbol& b) {
    if (const int order = a.name.compare(b.name); order != 0) return order < 0;
    return std::tie(a.address, a.is_old_version) < std::tie(b.address, b.is_old_version);
  });
  const auto same = [](const Binary::Symbol& a, const Binary::Symbol& b) {
    return a.address == b.address && a.name == b.name;
  };
  symbols.erase(std::ranges::unique(symbols, same).begin(), symbols.end());
}

bool is_marked_pie(const ElfFile& file) {
  Elf_Scn* section = file.section(".dynamic");
  Elf_Data* data = section == nullptr ? nullptr : elf_getdata(section, nullptr);
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
    if (entry.d_tag == DT_FLAGS_1) return (entry.d_un.d_val & DF_1_PIE) != 0;
  }
  return false;
}

}  // namespace

std::optional<uint64_t> Binary::file_offset(uint64_t address) const {
  for (const Segment& segment : segments) {
    if (address - segment.address < segment.file_size) return address - segment.address + segment.file_offset;
  }
  return std::nullopt;
}

const Binary::Symbol* Binary::find(std::string_view name) const {
  const auto named = std::ranges::equal_range(symbols, name, {}, &Symbol::name);
  if (named.empty()) return nullptr;
  const auto current = std::ranges::find(named, false, &Symbol::is_old_version);
  return current == named.end() ? &named.front() : &*current;
}

const Binary::Symbol* Binary::function_at(uint64_t address) const {
  const Symbol* best = nullptr;
  for (const Symbol& symbol : symbols) {
    if (symbol.kind == Symbol::Kind::kData || address - symbol.address >= std::max<uint64_t>(symbol.size, 1))
      continue;
    if (best == nullptr || symbol.address > best->address ||
        (symbol.address == best->address && is_preferred_alias(symbol, *best))) {
      best = &symbol;
    }
  }
  return best;
}

std::string_view Binary::bytes(uint64_t address, uint64_t size) const {
  const std::optional<uint64_t> offset = file_offset(address);
  return offset && *offset < image.size() ? image.substr(*offset, size) : std::string_view();
}

Result<Binary> read_binary(const std::string& path, const std::vector<std::string>& debuginfo_directories,
                           Reading reading) {
  const std::shared_ptr<ElfFile> file = TRY(ElfFile::open(path, reading));
  GElf_Ehdr header;
  if (gelf_getehdr(file->elf(), &header) == nullptr) return failure("{} has a damaged ELF header", path);
  if (header.e_machine != arch::kElfMachine && header.e_machine != arch::kElfMachineOf32Bits) {
    return failure("{} is for another kind of processor", path);
  }
  Binary binary{.path = file->path(),
                .build_id = file->build_id(),
                .version = file->version(),
                .is_relocated = header.e_type == ET_DYN,
                .is_executable = header.e_type == ET_EXEC || is_marked_pie(*file),
                .is_go = file->is_go(),
                .is_32_bit = file->is_32_bit(),
                .segments = file->segments(),
                .markers = read_markers(*file),
                .image = file->image(),
                .file = file};
  if (GElf_Shdr text; gelf_getshdr(file->section(".text"), &text) != nullptr) {
    binary.text_begin = text.sh_addr;
    binary.text_end = text.sh_addr + text.sh_size;
  }
  load_symbols(binary, find_symbol_file(*file, path, debuginfo_directories));
  return binary;
}

void load_symbols(Binary& binary, const std::shared_ptr<ElfFile>& symbol_file) {
  binary.symbols = read_symbols(*binary.file, symbol_file.get(), LookUp::kByName);
  if (symbol_file) binary.storage.push_back(symbol_file);
  sort_symbols(binary.symbols);
}

}  // namespace sonde::host

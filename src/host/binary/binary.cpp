#include "host/binary/binary.h"

#include <algorithm>
#include <tuple>

#include "base/bytes.h"
#include "base/text.h"
#include "host/binary/elf_file.h"

namespace sonde::host {
namespace {

using Kind = Binary::Symbol::Kind;

std::optional<Kind> kind_of(const GElf_Sym& symbol, Elf* elf) {
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) return std::nullopt;
  switch (GELF_ST_TYPE(symbol.st_info)) {
    case STT_FUNC:
      return Kind::kFunction;
    case STT_GNU_IFUNC:
      return Kind::kIndirectFunction;
    case STT_OBJECT:
      return Kind::kData;
    case STT_NOTYPE: {
      // Assembly often leaves a function without a type. Local labels and end markers are not functions.
      GElf_Shdr section;
      const bool is_code = gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section) != nullptr &&
                           (section.sh_flags & SHF_EXECINSTR) != 0 &&
                           symbol.st_value - section.sh_addr < section.sh_size;
      return is_code && GELF_ST_BIND(symbol.st_info) != STB_LOCAL ? Kind::kFunction : Kind::kData;
    }
    default:
      return std::nullopt;
  }
}

void add_symbols(const ElfFile& file, std::string_view table, std::vector<Binary::Symbol>& symbols) {
  constexpr uint16_t kHiddenVersion = 0x8000;
  Elf_Scn* section = file.section(table);
  GElf_Shdr header;
  if (section == nullptr || gelf_getshdr(section, &header) == nullptr || header.sh_type == SHT_NOBITS) return;
  Elf_Data* data = elf_getdata(section, nullptr);
  const std::string_view names = section_bytes(elf_getscn(file.elf(), header.sh_link));
  const std::string_view versions = table == ".dynsym" ? section_bytes(file.section(".gnu.version")) : "";
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    const std::optional<Kind> kind = kind_of(symbol, file.elf());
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

std::vector<Binary::Segment> read_segments(const ElfFile& file) {
  std::vector<Binary::Segment> segments;
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(file.elf(), i, &header) != nullptr; ++i) {
    if (header.p_type != PT_LOAD) continue;
    segments.push_back({.address = header.p_vaddr,
                        .file_offset = file.start() + header.p_offset,
                        .file_size = header.p_filesz,
                        .is_code = (header.p_flags & PF_X) != 0});
  }
  return segments;
}

// A note holds three addresses (the probe, .stapsdt.base and the semaphore) and three strings.
std::vector<Binary::Marker> read_markers(const ElfFile& file, bool is_32_bit) {
  constexpr uint32_t kStapSdt = 3;
  const size_t width = is_32_bit ? 4 : 8;
  GElf_Shdr base{};
  const bool has_base = gelf_getshdr(file.section(".stapsdt.base"), &base) != nullptr;
  std::vector<Binary::Marker> markers;
  file.for_each_note("stapsdt", kStapSdt, [&](std::string_view note) {
    if (note.size() <= 3 * width) return;
    const auto address = [&](size_t index) -> uint64_t {
      return is_32_bit ? read_as<uint32_t>(note, index * width) : read_as<uint64_t>(note, index * width);
    };
    // Prelinking moves the sections, and leaves the notes as they were.
    const uint64_t moved = has_base && address(1) != 0 ? base.sh_addr - address(1) : 0;
    Binary::Marker marker{.address = address(0) + moved,
                          .semaphore = address(2) == 0 ? 0 : address(2) + moved};
    size_t offset = 3 * width;
    for (std::string* text : {&marker.provider, &marker.name, &marker.arguments}) {
      *text = c_string_at(note, offset);
      offset += text->size() + 1;
    }
    markers.push_back(std::move(marker));
  });
  return markers;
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
    if (symbol.kind == Kind::kData || address - symbol.address >= std::max<uint64_t>(symbol.size, 1))
      continue;
    // Of several names for one function, the shortest is usually the public one.
    if (best == nullptr || symbol.address > best->address ||
        (symbol.address == best->address && symbol.name.size() < best->name.size())) {
      best = &symbol;
    }
  }
  return best;
}

std::string_view Binary::bytes(uint64_t address, uint64_t size) const {
  const std::optional<uint64_t> offset = file_offset(address);
  return offset && *offset < image.size() ? image.substr(*offset, size) : std::string_view();
}

Result<Binary> read_binary(const std::string& path, const std::vector<std::string>& debuginfo_directories) {
  const std::shared_ptr<ElfFile> file = TRY(ElfFile::open(path));
  GElf_Ehdr header;
  if (gelf_getehdr(file->elf(), &header) == nullptr) return failure("{} has a damaged ELF header", path);
  if (header.e_machine != EM_X86_64 && header.e_machine != EM_386) {
    return failure("{} is for another kind of processor", path);
  }
  Binary binary{.path = file->path(),
                .build_id = file->build_id(),
                .is_relocated = header.e_type == ET_DYN,
                .is_executable = header.e_type == ET_EXEC || is_marked_pie(*file),
                .is_go = file->section(".go.buildinfo") != nullptr ||
                         file->section(".gopclntab") != nullptr ||
                         file->section(".note.go.buildid") != nullptr,
                .is_32_bit = gelf_getclass(file->elf()) == ELFCLASS32,
                .segments = read_segments(*file),
                .image = file->image(),
                .storage = {file}};
  if (GElf_Shdr text; gelf_getshdr(file->section(".text"), &text) != nullptr) {
    binary.text_begin = text.sh_addr;
    binary.text_end = text.sh_addr + text.sh_size;
  }
  binary.markers = read_markers(*file, binary.is_32_bit);
  add_symbols(*file, ".dynsym", binary.symbols);
  if (file->section(".symtab") != nullptr) {
    add_symbols(*file, ".symtab", binary.symbols);
  } else if (const auto debug = ElfFile::open(find_debug_file(path, debuginfo_directories))) {
    add_symbols(**debug, ".symtab", binary.symbols);
    binary.storage.push_back(*debug);
  }
  sort_symbols(binary.symbols);
  return binary;
}

}  // namespace sonde::host

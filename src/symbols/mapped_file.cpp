#include "symbols/mapped_file.h"

#include <bcc/bcc_elf.h>
#include <bcc/bcc_syms.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "host/binary/binary.h"

namespace sonde::symbols {
namespace {

constexpr uint64_t kPageSize = 4096;
constexpr size_t kMostCachedRules = 1 << 16;

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

// Through a mapping, so that no descriptor stays in use.
ElfHandle open_elf(const std::string& path) {
  elf_version(EV_CURRENT);
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  ElfHandle elf(file ? elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr, elf_end);
  if (elf) elf_cntl(elf.get(), ELF_C_FDDONE);
  return elf;
}

std::vector<GElf_Phdr> read_segments(const std::string& path) {
  const ElfHandle elf = open_elf(path);
  std::vector<GElf_Phdr> segments;
  GElf_Phdr segment{};
  for (int i = 0; elf && gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD) segments.push_back(segment);
  }
  return segments;
}

// bcc divides by the size of an entry. Nothing else looks at it, so a program runs well with any.
bool has_sound_symbol_tables(Elf* elf) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) return false;
    const bool has_symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
    if (has_symbols && header.sh_entsize != gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT)) return false;
  }
  return true;
}

void add_symbols(const std::string& path, SymbolTable& table) {
  const ElfHandle elf = open_elf(path);
  if (!elf || !has_sound_symbol_tables(elf.get())) return;
  bcc_symbol_option options{.use_symbol_type = 1 << STT_FUNC | 1 << STT_GNU_IFUNC | 1 << STT_OBJECT};
  const auto add = [](const char* symbol, uint64_t start, uint64_t size, void* to) {
    const std::string_view versioned = symbol;
    static_cast<SymbolTable*>(to)->add(versioned.substr(0, versioned.find('@')), start, size);
    return 0;
  };
  bcc_elf_foreach_sym(path.c_str(), add, &options, &table);
}

// bcc could find the debug file by itself, but would read it unchecked.
SymbolTable read_symbols(const std::string& path) {
  SymbolTable table;
  add_symbols(path, table);
  add_symbols(host::find_debug_file(path, {}), table);
  table.sort();
  return table;
}

struct CallFrames {
  explicit CallFrames(const std::string& path)
      : elf(open_elf(path)), frames(elf ? dwarf_getcfi_elf(elf.get()) : nullptr, dwarf_cfi_end) {}

  ElfHandle elf;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> frames;
  std::unordered_map<uint64_t, std::optional<FrameRules>> rules;
};

}  // namespace

struct MappedFile::Contents {
  std::vector<GElf_Phdr> segments;
  std::optional<SymbolTable> symbols;
  std::optional<CallFrames> call_frames;
};

MappedFile::MappedFile(std::string path, Fd handle) : path_(std::move(path)), handle_(std::move(handle)) {
  if (handle_) fstat(handle_.get(), &status_);
}

MappedFile::~MappedFile() = default;

bool MappedFile::is_same(const struct stat& status) const {
  return status.st_dev == status_.st_dev && status.st_ino == status_.st_ino &&
         status.st_size == status_.st_size && status.st_mtim.tv_sec == status_.st_mtim.tv_sec &&
         status.st_mtim.tv_nsec == status_.st_mtim.tv_nsec;
}

bool MappedFile::is_at_path() const {
  struct stat status{};
  return stat(path_.c_str(), &status) == 0 && is_same(status);
}

// The real path is preferred because separate debug files are sought beside it.
std::string MappedFile::current_path() const {
  if (is_at_path()) return path_;
  struct stat status{};
  if (!handle_ || fstat(handle_.get(), &status) != 0 || !is_same(status)) return "";
  return "/proc/self/fd/" + std::to_string(handle_.get());
}

void MappedFile::forget_contents() { contents_.reset(); }

MappedFile::Contents& MappedFile::contents() {
  if (!contents_) {
    contents_ = std::make_unique<Contents>();
    contents_->segments = read_segments(current_path());
  }
  return *contents_;
}

std::optional<uint64_t> MappedFile::address_of(uint64_t offset) {
  for (const GElf_Phdr& segment : contents().segments) {
    if ((segment.p_flags & PF_X) != 0 && offset >= segment.p_offset / kPageSize * kPageSize &&
        offset < segment.p_offset + segment.p_filesz) {
      return segment.p_vaddr + offset - segment.p_offset;
    }
  }
  return std::nullopt;
}

bool MappedFile::contains(uint64_t address) {
  return std::ranges::any_of(contents().segments, [&](const GElf_Phdr& segment) {
    return address - segment.p_vaddr < segment.p_memsz;
  });
}

std::optional<SymbolTable::Match> MappedFile::symbol(uint64_t address, bool demangles) {
  std::optional<SymbolTable>& symbols = contents().symbols;
  if (!symbols) symbols = read_symbols(current_path());
  return symbols->find(address, demangles);
}

const FrameRules* MappedFile::frame_rules(uint64_t address) {
  std::optional<CallFrames>& known = contents().call_frames;
  if (known) {
    const auto cached = known->rules.find(address);
    if (cached != known->rules.end()) return cached->second ? &*cached->second : nullptr;
    // Reading the mapping of a file that has been cut short since would be fatal.
    if (has_handle() && current_path().empty()) return nullptr;
    if (known->rules.size() >= kMostCachedRules) known.reset();
  }
  if (!known) known.emplace(current_path());
  const std::optional<FrameRules>& rules = known->rules[address] =
      FrameRules::at(known->frames.get(), address);
  return rules ? &*rules : nullptr;
}

}  // namespace sonde::symbols

#include "host/binary/elf_file.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <bit>
#include <utility>

#include <elfutils/libdwelf.h>
#include "base/bytes.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde::host {
namespace {

std::unexpected<Error> not_elf(const std::string& path) {
  return std::unexpected(Error{.message = fmt::format("{} is not an ELF file", path), .code = ENOEXEC});
}

}  // namespace

Result<std::shared_ptr<ElfFile>> ElfFile::open(const std::string& path, Reading reading) {
  const size_t separator = is_regular_file(path) ? std::string::npos : path.find("!/");
  auto file = std::make_shared<ElfFile>();
  file->path_ = path.substr(0, separator);
  TRY(file->map(reading));
  file->contents_ = file->image();
  if (separator != std::string::npos) {
    file->contents_ = TRY(find_zip_member(file->image(), std::string_view(path).substr(separator + 2)));
  }
  elf_version(EV_CURRENT);
  file->elf_ = elf_memory(const_cast<char*>(file->contents_.data()), file->contents_.size());
  if (file->elf_ == nullptr || elf_kind(file->elf_) != ELF_K_ELF) return not_elf(path);
  return file;
}

std::shared_ptr<ElfFile> ElfFile::unpack(std::string_view bytes) {
  elf_version(EV_CURRENT);
  const Fd packed = memory_file(bytes);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(dwelf_elf_begin(packed.get()), elf_end);
  size_t size = 0;
  const char* const image = elf_rawfile(elf.get(), &size);
  if (image == nullptr) return nullptr;
  const Fd plain = memory_file({image, size});
  return open(path_of_descriptor(plain.get())).value_or(nullptr);
}

Result<> ElfFile::map(Reading reading) {
  const Fd fd(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!fd || fstat(fd.get(), &status_) != 0) return system_failure(errno, "cannot open {}", path_);
  if (!S_ISREG(status_.st_mode) || status_.st_size == 0) return not_elf(path_);
  // Writable, because libelf updates the headers of the sections that it decompresses.
  const bool copies = reading == Reading::kCopied;
  void* bytes = mmap(nullptr, status_.st_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_NORESERVE | (copies ? MAP_ANONYMOUS : 0), copies ? -1 : fd.get(), 0);
  if (bytes == MAP_FAILED) return system_failure(errno, "cannot map {}", path_);
  mapping_ = static_cast<char*>(bytes);
  for (off_t copied = 0; copies && copied < status_.st_size;) {
    const ssize_t got = read(fd.get(), mapping_ + copied, status_.st_size - copied);
    if (got <= 0) return system_failure(got == 0 ? ENODATA : errno, "cannot read {}", path_);
    copied += got;
  }
  return {};
}

ElfFile::~ElfFile() {
  elf_end(elf_);
  if (mapping_ != nullptr) munmap(mapping_, status_.st_size);
}

bool ElfFile::was_overwritten() const {
  const std::optional<FileVersion> current = version_of(path_);
  return current && current->is_of_same_file(version()) && current != version();
}

Elf_Scn* ElfFile::section(std::string_view name) const { return find_section(elf_, name); }

Elf_Scn* ElfFile::section_of_type(uint32_t type) const {
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf_, each)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(each, &header) != nullptr && header.sh_type == type) return each;
  }
  return nullptr;
}

std::vector<Binary::Segment> ElfFile::segments() const {
  const auto start = static_cast<uint64_t>(contents_.data() - mapping_);
  std::vector<Binary::Segment> segments;
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(elf_, i, &header) != nullptr; ++i) {
    if (header.p_type != PT_LOAD) continue;
    segments.push_back({.address = header.p_vaddr,
                        .file_offset = start + header.p_offset,
                        .file_size = header.p_filesz,
                        .is_code = (header.p_flags & PF_X) != 0,
                        .memory_size = header.p_memsz,
                        .is_writable = (header.p_flags & PF_W) != 0});
  }
  return segments;
}

bool ElfFile::has_dwarf(std::string_view part) const {
  return section(fmt::format(".debug_{}", part)) != nullptr ||
         section(fmt::format(".zdebug_{}", part)) != nullptr;
}

bool ElfFile::is_go() const {
  return section(".go.buildinfo") != nullptr || section(".gopclntab") != nullptr ||
         section(".note.go.buildid") != nullptr;
}

void ElfFile::for_each_note(std::string_view owner, uint32_t type,
                            const std::function<void(std::string_view description)>& visit) const {
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf_, each)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(each, &header) == nullptr || header.sh_type != SHT_NOTE) continue;
    Elf_Data* data = elf_getdata(each, nullptr);
    if (data == nullptr) continue;
    const std::string_view bytes = section_bytes(each);
    GElf_Nhdr note;
    size_t name = 0;
    size_t description = 0;
    for (size_t next = 0; (next = gelf_getnote(data, next, &note, &name, &description)) != 0;) {
      if (note.n_type == type && c_string_at(bytes, name) == owner) {
        visit(bytes.substr(description, note.n_descsz));
      }
    }
  }
}

std::string ElfFile::build_id() const {
  std::string id;
  for_each_note("GNU", NT_GNU_BUILD_ID, [&](std::string_view bytes) { id = hexadecimal(bytes); });
  return id;
}

Elf_Scn* find_section(Elf* elf, std::string_view name) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf, each)) != nullptr;) {
    GElf_Shdr header;
    const char* found =
        gelf_getshdr(each, &header) == nullptr ? nullptr : elf_strptr(elf, names, header.sh_name);
    if (found != nullptr && found == name) return each;
  }
  return nullptr;
}

std::string_view section_bytes(Elf_Scn* section) {
  const Elf_Data* data = section == nullptr ? nullptr : elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return text;
}

Fd memory_file(std::string_view bytes) {
  Fd file(memfd_create("elf", MFD_CLOEXEC));
  return file && write_all(file.get(), bytes) ? std::move(file) : Fd();
}

Fd copy_vdso() {
  const auto* header = std::bit_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  // The section headers come last.
  const size_t size = header->e_shoff + (size_t{header->e_shnum} * header->e_shentsize);
  return memory_file({reinterpret_cast<const char*>(header), size});
}

// A uprobe needs the member's offset in the archive, which zip libraries keep to themselves.
Result<std::string_view> find_zip_member(std::string_view archive, std::string_view name) {
  constexpr uint32_t kEntrySignature = 0x02014b50;
  constexpr uint64_t kEntrySize = 46;
  constexpr uint64_t kLocalHeaderSize = 30;
  const auto u16 = [&](uint64_t offset) -> uint64_t { return read_as<uint16_t>(archive, offset); };
  const auto u32 = [&](uint64_t offset) -> uint64_t { return read_as<uint32_t>(archive, offset); };

  const size_t end_record = archive.rfind("PK\5\6");
  if (end_record == std::string_view::npos) return failure("cannot look for {}: not a zip archive", name);
  for (uint64_t entry = u32(end_record + 16);
       entry + kEntrySize <= archive.size() && u32(entry) == kEntrySignature;
       entry += kEntrySize + u16(entry + 28) + u16(entry + 30) + u16(entry + 32)) {
    if (archive.substr(entry + kEntrySize, u16(entry + 28)) != name) continue;
    if (u16(entry + 10) != 0)
      return failure("{} is compressed in its archive, so it is never run from there", name);
    const uint64_t header = u32(entry + 42);
    const uint64_t start = header + kLocalHeaderSize + u16(header + 26) + u16(header + 28);
    const uint64_t size = u32(entry + 20);
    if (start + size > archive.size()) return failure("the archive that holds {} is truncated", name);
    return archive.substr(start, size);
  }
  return system_failure(ENOENT, "cannot find {} in the archive", name);
}

}  // namespace sonde::host

#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "host/binary/binary.h"

namespace sonde::host {

// An ELF file, or such a member of a zip archive, mapped into memory.
class ElfFile {
 public:
  // The error's code is ENOEXEC for a file that is not ELF.
  static Result<std::shared_ptr<ElfFile>> open(const std::string& path, Reading reading = Reading::kMapped);
  // From bytes that may be compressed, as a kernel module's are. Null if they are no ELF file.
  static std::shared_ptr<ElfFile> unpack(std::string_view bytes);

  ElfFile() = default;
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] Elf* elf() const { return elf_; }
  [[nodiscard]] const std::string& path() const { return path_; }  // of the archive, for a member
  [[nodiscard]] FileVersion version() const { return version_of(status_); }
  [[nodiscard]] std::string_view image() const { return {mapping_, static_cast<size_t>(status_.st_size)}; }
  [[nodiscard]] std::string_view contents() const { return contents_; }  // the part of image() that is ELF
  [[nodiscard]] bool is_in_archive() const { return contents_.data() != mapping_; }
  // Whether the file has been written to since it was opened. If it is shorter now, reading it is fatal.
  [[nodiscard]] bool was_overwritten() const;

  [[nodiscard]] Elf_Scn* section(std::string_view name) const;
  [[nodiscard]] Elf_Scn* section_of_type(uint32_t type) const;  // the first
  [[nodiscard]] std::vector<Binary::Segment> segments() const;
  // Whether it has a section of DWARF, such as "info" or "frame", compressed or not.
  [[nodiscard]] bool has_dwarf(std::string_view part) const;
  [[nodiscard]] bool is_go() const;
  [[nodiscard]] bool is_32_bit() const { return gelf_getclass(elf_) == ELFCLASS32; }
  void for_each_note(std::string_view owner, uint32_t type,
                     const std::function<void(std::string_view description)>& visit) const;
  [[nodiscard]] std::string build_id() const;

 private:
  Result<> map(Reading reading);

  std::string path_;
  char* mapping_ = nullptr;
  struct stat status_{};
  std::string_view contents_;
  Elf* elf_ = nullptr;
};

Elf_Scn* find_section(Elf* elf, std::string_view name);
std::string_view section_bytes(Elf_Scn* section);  // empty for null

// A build id as text.
std::string hexadecimal(std::string_view bytes);

// A file in memory that holds `bytes`, for a reader that takes only paths. None on failure.
Fd memory_file(std::string_view bytes);
// A copy of this process's vDSO, which every 64-bit process shares.
Fd copy_vdso();

// The bytes of a member that is stored without compression, as a view into `archive`.
Result<std::string_view> find_zip_member(std::string_view archive, std::string_view name);

}  // namespace sonde::host

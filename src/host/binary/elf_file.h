#pragma once

#include <gelf.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sonde::host {

// An ELF file, or such a member of a zip archive, mapped into memory.
class ElfFile {
 public:
  // The error's code is ENOEXEC for a file that is not ELF.
  static Result<std::shared_ptr<ElfFile>> open(const std::string& path);

  ElfFile() = default;
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] Elf* elf() const { return elf_; }
  [[nodiscard]] const std::string& path() const { return path_; }  // of the archive, for a member
  [[nodiscard]] std::string_view image() const { return {mapping_, size_}; }
  [[nodiscard]] uint64_t start() const { return start_; }  // of the ELF header in image()

  [[nodiscard]] Elf_Scn* section(std::string_view name) const;
  [[nodiscard]] bool has_dwarf() const;
  void for_each_note(std::string_view owner, uint32_t type,
                     const std::function<void(std::string_view description)>& visit) const;
  [[nodiscard]] std::string build_id() const;

 private:
  Result<> map();

  std::string path_;
  char* mapping_ = nullptr;
  size_t size_ = 0;
  uint64_t start_ = 0;
  Elf* elf_ = nullptr;
};

std::string_view section_bytes(Elf_Scn* section);  // empty for null

// The bytes of a member that is stored without compression, as a view into `archive`.
Result<std::string_view> find_zip_member(std::string_view archive, std::string_view name);

}  // namespace sonde::host

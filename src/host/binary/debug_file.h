#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "host/binary/elf_file.h"

// Where a binary's symbols and DWARF are. `path` is the name that it was found by, though it need no longer
// be there, and `directories` are those of --debuginfo.
namespace sonde::host {

// The separate debug file of a binary on this machine, or null. It is sought by build id and by
// .gnu_debuglink: in `directories`, beside `path` and in /usr/lib/debug.
std::shared_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                         const std::vector<std::string>& directories);
// That, or else the MiniDebugInfo (.gnu_debugdata) of a stripped binary.
std::shared_ptr<ElfFile> find_symbol_file(const ElfFile& binary, const std::string& path,
                                          const std::vector<std::string>& directories);
// From debuginfod, for when a symbol is missing. Null, without asking, if this machine has the full table.
std::shared_ptr<ElfFile> fetch_symbol_file(const ElfFile& binary, const std::string& path,
                                           const std::vector<std::string>& directories);

enum class Debuginfod : bool { kUnasked, kAsked };

// The DWARF in a file.
class DebugInfo {
 public:
  explicit DebugInfo(std::shared_ptr<ElfFile> file = nullptr);
  // That of a binary, wherever it is, together with the part that dwz has moved to another file.
  static DebugInfo find(const std::shared_ptr<ElfFile>& binary, const std::string& path,
                        const std::vector<std::string>& directories, Debuginfod debuginfod);

  // Null without a file, or if it has none that can be used.
  [[nodiscard]] Dwarf* dwarf() const { return dwarf_.get(); }
  // See Host::why_no_dwarf(). For what find() gave.
  const std::string& problem();
  // If so, reading it may be fatal.
  [[nodiscard]] bool was_overwritten() const;

 private:
  Result<> add_shared_part(const std::vector<std::string>& directories, Debuginfod debuginfod);

  std::shared_ptr<ElfFile> file_;
  Fd descriptor_;
  std::unique_ptr<DebugInfo> shared_part_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
  std::string binary_path_;
  std::optional<std::string> problem_;
};

}  // namespace sonde::host

#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"
#include "host/binary/elf_file.h"

namespace sonde::host {

// The separate debug file of a binary, or null. It is sought by build id and by .gnu_debuglink: in
// `directories`, beside `path` and in /usr/lib/debug. The binary need no longer be at `path`.
std::shared_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                         const std::vector<std::string>& directories);

// The DWARF in a file.
class DebugInfo {
 public:
  explicit DebugInfo(std::shared_ptr<ElfFile> file = nullptr);
  // Null without a file, or if it has none.
  [[nodiscard]] Dwarf* dwarf() const { return dwarf_.get(); }

 private:
  std::shared_ptr<ElfFile> file_;
  Fd descriptor_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace sonde::host

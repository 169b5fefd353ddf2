#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "host/binary/elf_file.h"

namespace sonde::host {

// A binary's call frame information, which says where each instruction's frame and saved registers are.
class CallFrames {
 public:
  using Frame = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

  explicit CallFrames(std::shared_ptr<ElfFile> binary);

  // From .eh_frame, or else from the .debug_frame of what `debug_info` returns, which is called only then
  // and may return null. Null if neither covers the link-time address.
  [[nodiscard]] Frame at(uint64_t address, const std::function<Dwarf*()>& debug_info) const;

 private:
  std::shared_ptr<ElfFile> binary_;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_;
};

}  // namespace sonde::host

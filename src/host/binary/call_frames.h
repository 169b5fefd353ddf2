#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "host/binary/elf_file.h"

namespace sonde::host {

// A binary's call frame information, which says where each instruction's frame and saved registers are.
class CallFrames {
 public:
  using Frame = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

  // The code that one entry of .eh_frame describes: a function, or a part of one.
  struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;
    bool has_handlers = false;  // for exceptions, which no jump leads to
  };
  // The stack pointer before the call is this register plus the offset.
  struct Base {
    std::optional<uint64_t> dwarf_register;  // nothing if the rule is not that simple
    int64_t offset = 0;
  };

  explicit CallFrames(std::shared_ptr<ElfFile> binary);

  // From .eh_frame, or else from the .debug_frame of what `debug_info` returns, which is called only then
  // and may return null. Null if neither covers the link-time address.
  [[nodiscard]] Frame at(uint64_t address, const std::function<Dwarf*()>& debug_info) const;
  // Of .eh_frame, sorted.
  [[nodiscard]] std::vector<Range> ranges() const;
  [[nodiscard]] std::optional<Base> base_at(uint64_t address, Dwarf* debug_info = nullptr) const;

 private:
  std::shared_ptr<ElfFile> binary_;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_;
};

}  // namespace sonde::host

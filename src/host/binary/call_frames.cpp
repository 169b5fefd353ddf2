#include "host/binary/call_frames.h"

#include <dwarf.h>

#include "host/binary/frame_rows.h"

namespace sonde::host {

CallFrames::CallFrames(std::shared_ptr<ElfFile> binary)
    : binary_(std::move(binary)), eh_frame_(dwarf_getcfi_elf(binary_->elf()), dwarf_cfi_end) {}

// libdw's functions fail cleanly when they are given null.
CallFrames::Frame CallFrames::at(uint64_t address, const std::function<Dwarf*()>& debug_info) const {
  Dwarf_Frame* frame = nullptr;
  const bool is_covered = dwarf_cfi_addrframe(eh_frame_.get(), address, &frame) == 0 ||
                          dwarf_cfi_addrframe(dwarf_getcfi(debug_info()), address, &frame) == 0;
  return {is_covered ? frame : nullptr, std::free};
}

// libdw gives the range of a row, but not that of a whole entry.
std::vector<CallFrames::Range> CallFrames::ranges() const {
  std::vector<Range> ranges;
  for_each_frame_entry(*binary_, FrameSection::kEhFrame, [&](const FrameEntry& entry) {
    const bool has_handlers = std::string_view(entry.common->augmentation).contains('L');
    ranges.push_back({.begin = entry.begin, .end = entry.end, .has_handlers = has_handlers});
  });
  return ranges;
}

std::optional<CallFrames::Base> CallFrames::base_at(uint64_t address, Dwarf* debug_info) const {
  const Frame frame = at(address, [&] { return debug_info; });
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (!frame || dwarf_frame_cfa(frame.get(), &operations, &count) != 0) return std::nullopt;
  if (count != 1 || operations->atom != DW_OP_bregx) return Base{};
  return Base{.dwarf_register = operations->number, .offset = static_cast<int64_t>(operations->number2)};
}

}  // namespace sonde::host

#include "host/binary/call_frames.h"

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

}  // namespace sonde::host

#include "host/binary/call_frames.h"

#include <dwarf.h>

#include <algorithm>
#include <map>

#include "base/bytes.h"

namespace sonde::host {
namespace {

// Whether its entries begin with two 32-bit numbers: the distance to their code, and its size.
bool has_usual_encoding(const Dwarf_CIE& common) {
  const std::string_view augmentation = common.augmentation;
  return (augmentation.ends_with('R') || augmentation.ends_with("RS")) && common.augmentation_data_size > 0 &&
         common.augmentation_data[common.augmentation_data_size - 1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

}  // namespace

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
  Elf_Scn* const section = binary_->section(".eh_frame");
  Elf_Data* const data = elf_getdata(section, nullptr);
  GElf_Shdr header;
  if (data == nullptr || data->d_buf == nullptr || gelf_getshdr(section, &header) == nullptr) return {};
  const std::string_view bytes = section_bytes(section);
  const auto* const identity = reinterpret_cast<const unsigned char*>(elf_getident(binary_->elf(), nullptr));
  std::map<Dwarf_Off, bool> has_handlers;
  std::vector<Range> ranges;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0; at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      if (has_usual_encoding(entry.cie))
        has_handlers[at] = std::string_view(entry.cie.augmentation).contains('L');
    } else if (const auto common = has_handlers.find(entry.fde.CIE_pointer); common != has_handlers.end()) {
      const size_t offset = entry.fde.start - static_cast<const uint8_t*>(data->d_buf);
      const uint64_t begin = header.sh_addr + offset + read_as<int32_t>(bytes, offset);
      const auto size = read_as<uint32_t>(bytes, offset + sizeof(int32_t));
      if (size != 0) ranges.push_back({.begin = begin, .end = begin + size, .has_handlers = common->second});
    }
  }
  std::ranges::sort(ranges, {}, &Range::begin);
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

#include "host/binary/frame_rows.h"

#include <dwarf.h>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <utility>
#include "arch/arch.h"
#include "base/bytes.h"

namespace sonde::host {
namespace {

using Place = FrameRow::Saved::Place;

std::string_view bytes_between(const uint8_t* begin, const uint8_t* end) {
  return {reinterpret_cast<const char*>(begin), static_cast<size_t>(end - begin)};
}

// How its entries give the address and size of their code. Compilers put that last among the augmentations.
std::optional<uint8_t> address_encoding(const Dwarf_CIE& common) {
  const std::string_view augmentation = common.augmentation;
  if (augmentation.empty()) return DW_EH_PE_absptr;
  const size_t last_with_data = augmentation.find_last_of("PLR");
  if (!augmentation.starts_with('z')) return std::nullopt;
  if (!augmentation.contains('R')) return DW_EH_PE_absptr;
  if (augmentation[last_with_data] != 'R' || common.augmentation_data_size == 0) return std::nullopt;
  return common.augmentation_data[common.augmentation_data_size - 1];
}

// `address` is where the bytes were linked.
std::optional<FrameEntry> read_entry(const Dwarf_CIE& common, std::string_view bytes, uint64_t address,
                                     bool is_32_bit) {
  const std::optional<uint8_t> encoding = address_encoding(common);
  if (!encoding || (*encoding & 0xf0) > DW_EH_PE_pcrel) return std::nullopt;
  const uint8_t form = *encoding & 7;
  if (form != DW_EH_PE_absptr && form != DW_EH_PE_udata4 && form != DW_EH_PE_udata8) return std::nullopt;
  const auto number = [&] {
    if (form == DW_EH_PE_udata8 || (form == DW_EH_PE_absptr && !is_32_bit)) return take<uint64_t>(bytes);
    return extend_bits(take<uint32_t>(bytes), 32, (*encoding & DW_EH_PE_signed) != 0);
  };
  const uint64_t begin = number() + ((*encoding & DW_EH_PE_pcrel) != 0 ? address : 0);
  const uint64_t size = number();
  const uint64_t skipped = common.augmentation[0] == 'z' ? take_varint(bytes) : 0;
  return FrameEntry{
      .begin = begin, .end = begin + size, .common = &common, .instructions = slice(bytes, skipped)};
}

std::optional<uint64_t> stub_threshold_in(std::string_view expression) {
  constexpr size_t kAt = arch::kStubThresholdAt;
  const bool is_stub = !expression.empty() &&
                       slice(expression, 0, kAt) == slice(arch::kStubExpression, 0, kAt) &&
                       slice(expression, kAt + 1) == slice(arch::kStubExpression, kAt + 1) &&
                       expression.size() == arch::kStubExpression.size();
  return is_stub ? std::optional<uint64_t>(read_as<uint8_t>(expression, kAt) - DW_OP_lit0) : std::nullopt;
}

class Machine {
 public:
  Machine(const FrameEntry& entry, const std::function<void(const FrameRow&)>& visit)
      : common_(*entry.common), address_(entry.begin), end_(entry.end), visit_(visit) {
    state_.row.is_signal_frame = std::string_view(common_.augmentation).contains('S');
    run(bytes_between(common_.initial_instructions, common_.initial_instructions_end));
    initial_ = state_.row;
    run(entry.instructions);
    advance(end_ - address_);
  }

 private:
  struct State {
    FrameRow row;
    std::optional<uint64_t> stub_threshold;  // see arch::kStubExpression
  };

  void run(std::string_view instructions) {
    code_ = instructions;
    while (!code_.empty()) {
      constexpr uint8_t kOperandMask = 0x3f;
      const auto byte = take<uint8_t>(code_);
      const uint8_t operand = byte & kOperandMask;
      if (byte >= DW_CFA_restore) {
        restore(operand);
      } else if (byte >= DW_CFA_offset) {
        save(operand, Place::kFromFrameAddress, scaled(false));
      } else if (byte >= DW_CFA_advance_loc) {
        advance(operand * common_.code_alignment_factor);
      } else if (!step(byte) && !define_base(byte) && !define_register(byte)) {
        state_ = {};
        return;
      }
    }
  }

  bool step(uint8_t operation) {
    constexpr size_t kMostRemembered = 64;
    switch (operation) {
      case DW_CFA_advance_loc1:
        advance(take<uint8_t>(code_) * common_.code_alignment_factor);
        return true;
      case DW_CFA_advance_loc2:
        advance(take<uint16_t>(code_) * common_.code_alignment_factor);
        return true;
      case DW_CFA_advance_loc4:
        advance(take<uint32_t>(code_) * common_.code_alignment_factor);
        return true;
      case DW_CFA_remember_state:
        remembered_.push_back(state_);
        return remembered_.size() <= kMostRemembered;
      case DW_CFA_restore_state:
        if (remembered_.empty()) return false;
        state_ = remembered_.back();
        remembered_.pop_back();
        return true;
      case DW_CFA_GNU_args_size:
        take_varint(code_);
        return true;
      default:
        // Return addresses lose their signatures whether they have one or not.
        return operation == DW_CFA_nop || operation == DW_CFA_AARCH64_negate_ra_state;
    }
  }

  bool define_base(uint8_t operation) {
    FrameRow& row = state_.row;
    const bool has_register =
        operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_register;
    if (has_register) {
      row.base = FrameRow::Base::kRegister;
      row.base_register = take_varint(code_);
      state_.stub_threshold.reset();
    }
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset) {
      row.base_offset = static_cast<int64_t>(take_varint(code_));
    } else if (operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf) {
      row.base_offset = scaled(true);
    } else if (operation == DW_CFA_def_cfa_expression) {
      define_base_by(block());
    } else {
      return has_register;
    }
    return true;
  }

  void define_base_by(std::string_view expression) {
    state_.stub_threshold = stub_threshold_in(expression);
    FrameRow& row = state_.row;
    row.base_register = take<uint8_t>(expression) - uint64_t{DW_OP_breg0};
    row.base_offset = static_cast<int64_t>(take_varint(expression, true));
    const bool is_stored =
        row.base_register < arch::kDwarfRegisters && expression.size() == 1 && expression[0] == DW_OP_deref;
    row.base = is_stored ? FrameRow::Base::kStored : FrameRow::Base::kOther;
  }

  bool define_register(uint8_t operation) {
    const uint64_t number = take_varint(code_);
    switch (operation) {
      case DW_CFA_offset_extended:
      case DW_CFA_offset_extended_sf:
        save(number, Place::kFromFrameAddress, scaled(operation == DW_CFA_offset_extended_sf));
        return true;
      case DW_CFA_restore_extended:
        restore(number);
        return true;
      case DW_CFA_undefined:
      case DW_CFA_same_value:
        save(number, operation == DW_CFA_undefined ? Place::kNowhere : Place::kSame);
        return true;
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf:
        take_varint(code_);
        save(number, Place::kOther);
        return true;
      case DW_CFA_expression:
      case DW_CFA_val_expression: {
        const std::string_view expression = block();
        const bool is_at_frame_pointer =
            operation == DW_CFA_expression && expression.size() == 2 &&
            read_as<uint16_t>(expression) == DW_OP_breg0 + arch::kDwarfFramePointer;
        save(number, is_at_frame_pointer ? Place::kAtFramePointer : Place::kOther);
        return true;
      }
      default:
        return false;
    }
  }

  int64_t scaled(bool is_signed) {
    return static_cast<int64_t>(take_varint(code_, is_signed) *
                                static_cast<uint64_t>(common_.data_alignment_factor));
  }

  std::string_view block() {
    const uint64_t size = take_varint(code_);
    return slice(std::exchange(code_, slice(code_, size)), 0, size);
  }

  void save(uint64_t number, Place place, int64_t offset = 0) {
    if (number == arch::kDwarfFramePointer) state_.row.frame_pointer = {place, offset};
    if (number == common_.return_address_register) state_.row.return_address = {place, offset};
  }

  void restore(uint64_t number) {
    const FrameRow::Saved& first =
        number == arch::kDwarfFramePointer ? initial_.frame_pointer : initial_.return_address;
    save(number, first.place, first.offset);
  }

  void advance(uint64_t distance) {
    constexpr uint64_t kLargestStubTable = 4 << 20;
    const uint64_t until = address_ + std::min(distance, end_ - address_);
    FrameRow row = state_.row;
    while (address_ < until) {
      row.begin = address_;
      row.end = until;
      if (state_.stub_threshold && until - address_ <= kLargestStubTable) {
        const uint64_t in_stub = address_ % arch::kStubSize;
        const bool has_pushed = in_stub >= *state_.stub_threshold;
        row.base = FrameRow::Base::kRegister;
        row.base_offset = state_.row.base_offset + (has_pushed ? arch::kCallPushes : 0);
        const uint64_t next =
            has_pushed ? arch::kStubSize : std::min<uint64_t>(*state_.stub_threshold, arch::kStubSize);
        row.end = address_ + std::min(until - address_, next - in_stub);
      }
      visit_(row);
      address_ = row.end;
    }
  }

  const Dwarf_CIE& common_;
  uint64_t address_;
  uint64_t end_;
  const std::function<void(const FrameRow&)>& visit_;
  std::string_view code_;
  State state_;
  FrameRow initial_;
  std::vector<State> remembered_;
};

}  // namespace

bool for_each_frame_entry(const ElfFile& file, FrameSection which,
                          const std::function<void(const FrameEntry&)>& visit) {
  const bool is_eh_frame = which == FrameSection::kEhFrame;
  Elf_Scn* const section = file.section(is_eh_frame ? ".eh_frame" : ".debug_frame");
  GElf_Shdr header;
  if (gelf_getshdr(section, &header) == nullptr) return false;
  if ((header.sh_flags & SHF_COMPRESSED) != 0 && elf_compress(section, 0, 0) < 0) return false;
  Elf_Data* const data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return false;

  const auto* const identity = reinterpret_cast<const unsigned char*>(elf_getident(file.elf(), nullptr));
  std::map<Dwarf_Off, Dwarf_CIE> commons;
  bool is_whole = true;
  Dwarf_CFI_Entry read;
  std::vector<FrameEntry> entries;
  int status = 0;
  for (Dwarf_Off at = 0, next = 0;
       (status = dwarf_next_cfi(identity, data, is_eh_frame, at, &next, &read)) == 0; at = next) {
    if (dwarf_cfi_cie_p(&read)) {
      commons[at] = read.cie;
      continue;
    }
    const auto common = commons.find(read.fde.CIE_pointer);
    const uint64_t address = header.sh_addr + (read.fde.start - static_cast<const uint8_t*>(data->d_buf));
    const std::optional<FrameEntry> entry =
        common == commons.end() ? std::nullopt
                                : read_entry(common->second, bytes_between(read.fde.start, read.fde.end),
                                             address, file.is_32_bit());
    is_whole &= entry.has_value();
    if (entry && entry->begin < entry->end) entries.push_back(*entry);
  }
  std::ranges::sort(entries, {}, &FrameEntry::begin);
  std::ranges::for_each(entries, visit);
  return is_whole && status > 0;
}

void for_each_frame_row(const FrameEntry& entry, const std::function<void(const FrameRow&)>& visit) {
  const Machine machine(entry, visit);
}

}  // namespace sonde::host

#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "host/binary/elf_file.h"

// Reads all of a file's call frame information in one pass. libdw answers for one address at a time, which
// for a whole table takes three times as long: 7 ms more at the start of a run for libc alone.
namespace sonde::host {

// The description of a function, or of a part of one.
struct FrameEntry {
  uint64_t begin = 0;
  uint64_t end = 0;
  const Dwarf_CIE* common = nullptr;
  std::string_view instructions;
};

enum class FrameSection : bool { kEhFrame, kDebugFrame };

// In order of address. False if the file has no such section, or some of it could not be read.
bool for_each_frame_entry(const ElfFile& file, FrameSection section,
                          const std::function<void(const FrameEntry&)>& visit);

// A run of instructions with the same rules for the frame address, the frame pointer and the return address.
struct FrameRow {
  enum class Base : uint8_t {
    kRegister,  // the frame address is the register plus the offset
    kStored,    // it is the word at that sum
    kOther,
  };
  struct Saved {
    enum class Place : uint8_t { kSame, kNowhere, kFromFrameAddress, kAtFramePointer, kOther };

    Place place = Place::kSame;
    int64_t offset = 0;

    bool operator==(const Saved&) const = default;
  };

  uint64_t begin = 0;
  uint64_t end = 0;
  Base base = Base::kOther;
  uint64_t base_register = 0;  // as DWARF numbers it
  int64_t base_offset = 0;
  Saved frame_pointer;
  Saved return_address;
  bool is_signal_frame = false;
};

// In order of address.
void for_each_frame_row(const FrameEntry& entry, const std::function<void(const FrameRow&)>& visit);

}  // namespace sonde::host

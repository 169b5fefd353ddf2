#pragma once

#include <cstdint>
#include <vector>

#include "host/binary/elf_file.h"

namespace sonde::symbols {

// Code that may lack call frame information, but whose frame is known all the same.
struct UndescribedCode {
  uint64_t begin = 0;  // link-time
  uint64_t end = 0;
  bool returns_from_signal = false;  // otherwise it has no frame
};

std::vector<UndescribedCode> undescribed_code(const host::ElfFile& binary);

}  // namespace sonde::symbols

#pragma once

#include <cstdint>

#include "host/binary/source/source_frame.h"
#include "host/host.h"

namespace sonde::symbols {

// The lines and inlined functions of vmlinux, if its debug information is installed.
class KernelSource {
 public:
  explicit KernelSource(host::Host& host);

  [[nodiscard]] host::SourceFrames at(uint64_t address) const;

 private:
  host::CodeIndex* index_ = nullptr;
  uint64_t slide_ = 0;  // how far the kernel has moved itself at boot
};

}  // namespace sonde::symbols

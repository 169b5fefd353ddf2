#pragma once

#include <vector>

#include "host/binary/binary.h"
#include "host/binary/elf_file.h"

namespace sonde::host {

// The USDT probes of a binary, as bcc reads them. None if one of their notes is cut short.
std::vector<Binary::Marker> read_markers(const ElfFile& file);

}  // namespace sonde::host

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "host/binary/code_index.h"
#include "host/binary/source/source_frame.h"

namespace sonde::host {

// The path of a file that a unit's line table names. It is relative if the unit's directory is.
std::string source_path(Dwarf_Die unit, std::string_view file);

// What DWARF says of the instruction that covers a link-time address.
SourceFrames source_at(CodeIndex& index, uint64_t address, bool demangles);

}  // namespace sonde::host

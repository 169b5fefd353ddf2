#pragma once

#include <elfutils/libdw.h>

#include <string>

#include "host/binary/elf_file.h"

// Why DWARF cannot be read. Each answer goes on from "the debug information of FILE", and is empty if all is
// well.
namespace sonde::host {

// What makes all of it useless. `dwarf` is what libdw has just made of the file, and may be null.
std::string why_unusable(const ElfFile& file, Dwarf* dwarf);

// What hides some of it. This reads every unit, so it is for explaining a failure. `binary` is the path
// beside which a .dwp would be.
std::string why_incomplete(Dwarf* dwarf, const std::string& binary);

}  // namespace sonde::host

#pragma once

#include <cstdint>
#include <vector>

#include "host/binary/binary.h"
#include "host/binary/elf_file.h"

namespace sonde::host {

enum class LookUp : uint8_t {
  kByName,     // all that the file defines
  kByAddress,  // without labels, and with the stubs that stand for imported functions
};

// The dynamic symbols of a binary, and the fuller of its own symbol table and its debug file's, which may be
// null. Where neither has one, the functions of Go's own table. A symbol may come twice. The names point into
// the two files.
std::vector<Binary::Symbol> read_symbols(const ElfFile& binary, const ElfFile* debug_file, LookUp look_up);

// Which of two symbols at one address gives it its name: the longer one, and then the plainer name, so
// read and not __GI___read.
bool is_preferred_alias(const Binary::Symbol& a, const Binary::Symbol& b);

}  // namespace sonde::host

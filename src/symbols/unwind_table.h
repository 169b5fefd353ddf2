#pragma once

#include <cstdint>
#include <vector>

#include <memory>
#include "host/binary/elf_file.h"
#include "symbols/python/interpreter.h"

namespace sonde::symbols {

// The rows of an abi::UnwindNode for all of a file, from its offset 0 on. They come from its .eh_frame, from
// the .debug_frame of `debug_file`, and from Go's table. The last two may be null.
std::vector<uint64_t> make_unwind_table(const std::shared_ptr<host::ElfFile>& binary,
                                        const host::ElfFile* debug_file, const PythonInterpreter* python);

}  // namespace sonde::symbols

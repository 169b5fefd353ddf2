#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/unwind_abi.h"
#include "host/binary/call_frames.h"
#include "host/binary/elf_file.h"

namespace sonde::symbols {

// CPython in a file: the program itself, libpython, or a program that has it built in. It is known by what it
// exports to extension modules, so it may be stripped.
struct PythonInterpreter {
  static std::optional<PythonInterpreter> of(const host::ElfFile& file);
  // Those of an abi::UnwindRule at a link-time address.
  [[nodiscard]] uint32_t flags_at(uint64_t address) const;

  std::string version;
  std::optional<abi::PythonLayout> layout;          // nothing if sonde does not know this version
  std::vector<host::CallFrames::Range> evaluation;  // only where the layout has no other way to tell
};

// By its name alone.
bool may_be_python(std::string_view path);

}  // namespace sonde::symbols

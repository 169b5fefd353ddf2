#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "host/binary/elf_file.h"

namespace sonde::host {

// What Go's runtime knows of its own code, which stripping leaves in place. The views point into the file.
struct GoModule {
  std::string_view table;          // .gopclntab, from its header on
  std::string_view function_data;  // what a function's `funcdata` offsets count from
  uint64_t text = 0;               // the link-time address that its entry's offset counts from
  uint32_t word_size = 0;
  bool is_before_1_20 = false;

  // The words of runtime.pcHeader. All but the count are offsets into the table.
  enum class Header : uint8_t { kFunctionCount = 0, kNames = 3, kUnits, kFiles, kValues, kFunctions };
  [[nodiscard]] uint64_t header(Header word) const;
};

// Nothing unless Go 1.18 or later made the file, and its runtime.moduledata agrees with the table.
std::optional<GoModule> find_go_module(const ElfFile& file);

}  // namespace sonde::host

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "host/binary/elf_file.h"
#include "host/binary/source/go_module.h"
#include "host/binary/source/source_frame.h"

namespace sonde::host {

// The functions and lines in a Go program's .gopclntab. Addresses are those of link time. It points into the
// file, and so do the names that it gives.
class GoTable {
 public:
  // Where the code of a line begins, or goes on after that of another.
  struct Row {
    uint64_t address = 0;
    std::string_view file;
    uint32_t line = 0;
    const void* function = nullptr;  // tells apart the functions, and their inlined copies
  };

  static std::optional<GoTable> of(const ElfFile& file);

  [[nodiscard]] std::vector<Binary::Symbol> functions() const;
  [[nodiscard]] SourceFrames source_at(uint64_t address) const;
  // Whether the return address is on top of the stack there, and the frame pointer is still the caller's.
  [[nodiscard]] bool is_frameless_at(uint64_t address) const;
  // All such code, in order.
  void for_each_frameless_range(const std::function<void(uint64_t begin, uint64_t end)>& visit) const;
  // Whether the function of that name has been inlined anywhere.
  [[nodiscard]] bool is_inlined(std::string_view name) const;
  // In order of address.
  void for_each_row(const std::function<void(const Row&)>& visit) const;

 private:
  class Function;

  explicit GoTable(const GoModule& module);
  [[nodiscard]] uint64_t entry(size_t index) const;  // that of count_ is the end of the last function
  [[nodiscard]] std::optional<Function> function_at(uint64_t address) const;

  GoModule module_;
  std::string_view names_;
  std::string_view units_;  // for each compilation unit, the offsets of its files' names
  std::string_view files_;
  std::string_view values_;
  std::string_view
      functions_;  // the offsets of each function's entry and description, and then the descriptions
  size_t count_ = 0;
};

}  // namespace sonde::host

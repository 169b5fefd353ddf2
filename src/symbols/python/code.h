#pragma once

#include <cstdint>
#include <string>

#include "artifact/unwind_abi.h"
#include "symbols/memory_copy.h"

namespace sonde::symbols {

// What a code object of Python says about its source.
class PythonCode {
 public:
  // What `copy` lacks, because its page was not resident, is read from the process if that still runs.
  PythonCode(const abi::PythonCode& described, const MemoryCopy& copy);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& file() const { return file_; }
  // Of the word of a frame that runs this code. 0 if it is not known.
  [[nodiscard]] uint32_t line(uint64_t frame) const;

 private:
  std::string name_;
  std::string file_;
  std::string lines_;
  int32_t first_line_;
  uint8_t minor_version_;
};

}  // namespace sonde::symbols

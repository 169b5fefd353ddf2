#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sonde::host {

// Where one function stands in its source at some instruction.
struct SourceFrame {
  std::string inlined_function;  // empty for the function that was compiled there, which its symbol names
  std::string file;              // empty if it is not known
  uint32_t line = 0;             // 0 if it is not known
};

// The functions that were inlined at an instruction, innermost first, and then the one that holds them.
// Empty where nothing is known.
using SourceFrames = std::vector<SourceFrame>;

}  // namespace sonde::host

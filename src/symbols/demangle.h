#pragma once

#include <string>

namespace sonde::symbols {

// A C++ or Rust (legacy or v0) symbol as its source spells it. Any other name comes back unchanged.
std::string demangle(const char* symbol);

}  // namespace sonde::symbols

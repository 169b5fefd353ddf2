#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonde::host {

enum class Parameters : uint8_t { kShown, kLeftOut };

// A C++ or Rust (legacy or v0) symbol as its source spells it. Any other name comes back unchanged.
std::string demangle(std::string_view symbol, Parameters parameters = Parameters::kShown);

// Whether a pattern matches the symbol as its source spells it, with or without its parameters.
bool matches_demangled(std::string_view pattern, std::string_view symbol);

}  // namespace sonde::host

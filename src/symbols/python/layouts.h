#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <string>
#include "artifact/unwind_abi.h"

namespace sonde::symbols {

// Of CPython 3.`minor`, without its `runtime`; nothing for a version that sonde does not know.
// `runtime_bytes` are the start of _PyRuntime as the file has it.
std::optional<abi::PythonLayout> python_layout(uint32_t minor, std::string_view runtime_bytes);

// "3.9 to 3.15"
std::string known_python_versions();

}  // namespace sonde::symbols

#pragma once

#include <memory>

#include "types/c/clang_unit.h"
#include "types/catalog.h"

namespace sonde::types {

struct ScriptC {
  std::unique_ptr<ClangUnit> unit;
  bool includes_kernel_headers = false;
};

// Has Clang read a script's definitions and headers, with stand-ins for what they use of the kernel.
Result<ScriptC> parse_script_c(const CInput& input, const Sources& sources, Catalog& catalog, bool has_btf,
                               Diagnostics& diagnostics);

}  // namespace sonde::types

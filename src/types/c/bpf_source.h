#pragma once

#include <memory>
#include <span>
#include <string>

#include "types/c/clang_unit.h"
#include "types/catalog.h"

namespace sonde::types {

struct BpfSource {
  std::unique_ptr<ClangUnit> unit;  // for the prototypes
  std::string bitcode;
};

// Compiles an imported .bpf.c file. If it includes a vmlinux.h that does not exist, one is made from BTF.
Result<BpfSource> compile_bpf_source(const CInput::File& file,
                                     std::span<const std::string> include_directories, host::Host& host,
                                     Diagnostics& diagnostics);

}  // namespace sonde::types

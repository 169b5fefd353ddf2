#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "mir/mir.h"

namespace sonde::codegen {

struct Options {
  bool keep_original_ir = false;
  bool keep_optimized_ir = false;
  bool debug_metadata_in_ir = true;  // golden files leave it out
  bool stop_after_original_ir = false;
};

struct Output {
  std::string elf;
  uint32_t frames_per_cpu = 0;  // 0 when no program needs scratch memory
  std::string original_ir;
  std::string optimized_ir;
};

Result<Output> emit(const mir::Module& module, const Options& options);

}  // namespace sonde::codegen

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"
#include "codegen/ir_module.h"

namespace sonde::codegen {

struct Object {
  std::string elf;
  // The routines whose chains of calls need more stack, or are deeper, than the kernel allows.
  std::vector<uint32_t> over_stack_limit;
};

// Makes LLVM's errors go to IrModule::error, not to the terminal.
void collect_errors(IrModule& ir);

// Runs `work`, and returns LLVM's message if that gives up for good. Whatever LLVM was working on is
// then in no state to be destroyed.
Result<> survive_fatal_errors(const std::function<void()>& work);

Result<Object> generate_object(IrModule& ir);

}  // namespace sonde::codegen

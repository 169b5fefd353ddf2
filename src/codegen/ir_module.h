#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "codegen/plan.h"
#include "mir/mir.h"

namespace llvm {
class Function;
class GlobalVariable;
class LLVMContext;
class Module;
}  // namespace llvm

namespace sonde::codegen {

struct ScriptValue;

// One attempt at compiling a module: its LLVM form, and what stands there for each part of it.
struct IrModule {
  // Declares the maps, globals and functions. Values have names only in `readable` IR.
  IrModule(const mir::Module& mir_module, const Plan& mir_plan, bool readable);
  IrModule(const IrModule&) = delete;
  IrModule& operator=(const IrModule&) = delete;
  IrModule(IrModule&&) = delete;
  IrModule& operator=(IrModule&&) = delete;
  ~IrModule();

  [[nodiscard]] std::string text(bool with_debug_metadata) const;

  const mir::Module& source;
  const Plan& plan;
  std::string error;                                                // the first that LLVM has reported
  std::unordered_map<const llvm::Function*, uint64_t> stack_sizes;  // as LLVM reports them

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  std::vector<mir::MapDefinition> definitions;  // the source's maps, then the scratch map
  std::vector<llvm::GlobalVariable*> maps;      // by definition
  std::vector<llvm::GlobalVariable*> globals;
  llvm::GlobalVariable* max_cpu_id = nullptr;
  llvm::GlobalVariable* scratch_mask = nullptr;         // null without scratch frames
  std::vector<std::vector<llvm::Function*>> functions;  // by routine
  std::vector<llvm::Function*> externals;
};

// The steps, in their order.

// Adds the debug metadata that LLVM turns into BTF.
void describe_for_btf(IrModule& ir);
// Brings in the imported C, and finds the externals in it.
Result<> link_imports(IrModule& ir);
std::vector<ScriptValue> lower_functions(IrModule& ir);
void simplify(llvm::Module& module, const std::vector<ScriptValue>& script_values);
// Keeps every jump within the 16 bits that an instruction has for it.
void shorten_jumps(llvm::Function& function);

// LLVM searches all of BTF's strings for each line. Later locations are given as this one, which names none.
inline constexpr uint32_t kLastLine = 2048;

// The most instructions in a block: instruction selection is quadratic in that.
inline constexpr uint32_t kBlockLimit = 128;

}  // namespace sonde::codegen

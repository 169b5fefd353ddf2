#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBufferRef.h>

#include <algorithm>
#include <utility>

#include "codegen/ir_module.h"

namespace sonde::codegen {
namespace {

Result<std::unique_ptr<llvm::Module>> read_bitcode(const std::string& bitcode,
                                                   const llvm::Module& destination) {
  auto module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(bitcode, "import"), destination.getContext());
  if (!module) return failure("cannot read the imported C: {}", llvm::toString(module.takeError()));
  (*module)->setTargetTriple(destination.getTargetTriple());
  // The script's licence is the object's.
  for (llvm::GlobalVariable& global : (*module)->globals()) {
    if (global.getSection() != "license") continue;
    global.setSection(".rodata");
    global.setLinkage(llvm::GlobalValue::InternalLinkage);
    global.eraseMetadata(llvm::LLVMContext::MD_dbg);
  }
  return std::move(*module);
}

// As a static function, the verifier checks it with the arguments that the script really passes.
void adopt(llvm::Function& function) {
  function.setLinkage(llvm::Function::InternalLinkage);
  function.setSection("");
  function.removeFnAttr("target-cpu");
  function.removeFnAttr("target-features");
}

bool fits_register(const llvm::Type* type) {
  return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
}

Result<llvm::Function*> find_external(const llvm::Module& imports, const std::string& name) {
  llvm::Function* function = imports.getFunction(name);
  if (function == nullptr) return failure("no imported C file defines the function '{}'", name);
  const llvm::FunctionType* type = function->getFunctionType();
  if (type->isVarArg() || !std::ranges::all_of(type->params(), fits_register) ||
      !(type->getReturnType()->isVoidTy() || fits_register(type->getReturnType()))) {
    return failure("the imported function '{}' must take and return only integers and pointers", name);
  }
  return function;
}

}  // namespace

Result<> link_imports(IrModule& ir) {
  // A subroutine gives way if an import has a function of the same name.
  for (const std::string& bitcode : ir.source.bitcode) {
    std::unique_ptr<llvm::Module> imported = TRY(read_bitcode(bitcode, *ir.module));
    if (llvm::Linker::linkModules(*ir.module, std::move(imported))) {
      return failure("cannot link the imported C: {}", ir.error);
    }
  }
  for (const mir::External& external : ir.source.externals) {
    ir.externals.push_back(TRY(find_external(*ir.module, external.name)));
  }
  // The script's own functions have no bodies yet.
  for (llvm::Function& function : *ir.module) {
    if (!function.isDeclaration()) adopt(function);
  }
  return {};
}

}  // namespace sonde::codegen

#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <vector>

#include "artifact/layout.h"

// Only the files that build instructions include this.
namespace sonde::codegen {

// LLVM's builder with BPF's idioms. A register's value is an i64 or a ptr, and is converted as needed.
class IrBuilder : public llvm::IRBuilder<> {
 public:
  explicit IrBuilder(llvm::LLVMContext& context) : IRBuilder(context) {}

  llvm::BasicBlock* new_block(const llvm::Twine& name);

  llvm::Value* convert(llvm::Value* value, llvm::Type* type);
  llvm::Value* word(llvm::Value* value) { return convert(value, getInt64Ty()); }
  llvm::Value* pointer(llvm::Value* value) { return convert(value, getPtrTy()); }
  llvm::Value* is_true(llvm::Value* value);
  llvm::Value* extend(llvm::Value* value, uint32_t size, bool is_signed);
  llvm::Value* opaque(llvm::Value* value);
  // Zero, which the verifier takes for any number.
  llvm::Value* unknown_zero();

  llvm::Value* offset(llvm::Value* base, int64_t bytes, const llvm::Twine& name = "");
  // The same, as a path through the fields of `layout` as far as that leads.
  llvm::Value* field(llvm::Value* base, const artifact::Layout& layout, int64_t bytes,
                     const llvm::Twine& name);

  llvm::CallInst* helper(uint64_t id, llvm::ArrayRef<llvm::Value*> arguments);
  llvm::Value* atomic(llvm::AtomicRMWInst::BinOp op, llvm::Value* address, llvm::Value* value);

 private:
  llvm::Type* type_of(const artifact::Layout& layout);
};

}  // namespace sonde::codegen

#pragma once

#include <cstdint>
#include <vector>

#include "codegen/ir_builder.h"
#include "codegen/ir_module.h"

namespace sonde::codegen {

// What one run of a function holds from its entry to its exit: its stack, the scratch frame and the context.
class Activation {
 public:
  // Emits the start of the entry block.
  Activation(const IrModule& ir, uint32_t routine, uint32_t function, IrBuilder& emit);

  [[nodiscard]] llvm::Value* context() const { return context_; }
  [[nodiscard]] bool is_register(const mir::Address& address) const;
  llvm::Value* address(const mir::Address& place);
  // The last argument of the helpers that run `callback`.
  llvm::Value* closure(uint32_t callback);

  llvm::Value* cpu();
  // Goes on with a frame of that CPU, or leaves the program if all are taken.
  void claim_frame(llvm::Value* cpu_id);
  void leave(llvm::Value* result);
  // Emits the single exit, after all else.
  void finish();

 private:
  llvm::Value* slot_address(uint32_t id, int64_t offset);
  llvm::Value* allocate(llvm::Type* type, const llvm::Twine& name);
  void open_closure();
  void join_sleepers();
  void release_frame();
  void enter_nesting(const mir::NestingGuard& guard);

  const IrModule& ir_;
  const RoutinePlan& plan_;
  const mir::ScratchLayout::Needs& needs_;
  IrBuilder& emit_;
  llvm::Function& function_;
  llvm::BasicBlock* exit_;
  llvm::PHINode* result_;

  llvm::Value* stack_ = nullptr;
  llvm::Value* frame_ = nullptr;
  llvm::Value* held_frame_ = nullptr;  // a variable: the frame, or null before it is claimed
  llvm::Value* context_ = nullptr;
  llvm::Value* closure_ = nullptr;
  llvm::Value* sleepers_ = nullptr;
  llvm::Value* nesting_ = nullptr;
  llvm::DenseMap<uint32_t, llvm::Value*> pointers_;  // by slot: its variable, or its latest address
};

}  // namespace sonde::codegen

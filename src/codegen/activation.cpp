#include "codegen/activation.h"

#include <llvm/IR/GlobalVariable.h>

#include <linux/bpf.h>

#include <cstddef>

#include "artifact/abi.h"

namespace sonde::codegen {
namespace {

// A program lends its callbacks a struct of these two pointers. It lies on the program's stack, where
// the verifier remembers what they point to.
constexpr int64_t kClosureFrame = 0;
constexpr int64_t kClosureContext = 8;

}  // namespace

Activation::Activation(const IrModule& ir, uint32_t routine, uint32_t function, IrBuilder& emit)
    : ir_(ir),
      plan_(ir.plan.routines[routine]),
      needs_(plan_.layout.functions[function]),
      emit_(emit),
      function_(*ir.functions[routine][function]),
      exit_(emit.new_block("exit")),
      result_(llvm::PHINode::Create(emit.getInt64Ty(), 2, "result", exit_)) {
  if (needs_.stack_size != 0) {
    stack_ = allocate(llvm::ArrayType::get(emit_.getInt8Ty(), needs_.stack_size), "stack");
  }
  if (function != 0) {
    open_closure();
  } else if (plan_.routine->hook) {
    context_ = function_.getArg(0);
    context_->setName("ctx");
    if (needs_.frame) {
      held_frame_ = allocate(emit_.getPtrTy(), "held_frame");
      emit_.CreateStore(llvm::ConstantPointerNull::get(emit_.getPtrTy()), held_frame_);
    }
    if (plan_.routine->nesting_guard) enter_nesting(*plan_.routine->nesting_guard);
    if (plan_.routine->sleepable) join_sleepers();
  }
}

llvm::Value* Activation::allocate(llvm::Type* type, const llvm::Twine& name) {
  return new llvm::AllocaInst(type, 0, nullptr, llvm::Align(8), name, function_.getEntryBlock().begin());
}

void Activation::open_closure() {
  closure_ = function_.getArg(function_.arg_size() - 1);
  closure_->setName("closure");
  if (needs_.frame)
    frame_ = emit_.CreateLoad(emit_.getPtrTy(), emit_.offset(closure_, kClosureFrame), "frame");
  if (needs_.context) {
    context_ = emit_.CreateLoad(emit_.getPtrTy(), emit_.offset(closure_, kClosureContext), "ctx");
  }
}

llvm::Value* Activation::closure(uint32_t callback) {
  const mir::ScratchLayout::Needs& needs = plan_.layout.functions[callback];
  if (!needs.frame && !needs.context) return llvm::ConstantPointerNull::get(emit_.getPtrTy());
  if (closure_ == nullptr) closure_ = allocate(llvm::ArrayType::get(emit_.getPtrTy(), 2), "closure");
  if (llvm::isa<llvm::Argument>(closure_)) return closure_;
  if (needs.frame) emit_.CreateStore(frame_, emit_.offset(closure_, kClosureFrame));
  if (needs.context) emit_.CreateStore(context_, emit_.offset(closure_, kClosureContext));
  return closure_;
}

// A run that is skipped returns by itself, since the common exit undoes what is added here.
void Activation::enter_nesting(const mir::NestingGuard& guard) {
  llvm::BasicBlock* entered = emit_.new_block("nesting.entered");
  llvm::BasicBlock* skip = emit_.new_block("nesting.skip");
  llvm::BasicBlock* test = emit_.new_block("nesting.test");
  llvm::Value* slot =
      emit_.CreateAnd(emit_.helper(BPF_FUNC_get_current_pid_tgid, {}), mir::NestingGuard::kSlots - 1);
  llvm::Value* key = allocate(emit_.getInt32Ty(), "nesting_key");
  emit_.CreateStore(emit_.convert(slot, emit_.getInt32Ty()), key);
  nesting_ = emit_.helper(BPF_FUNC_map_lookup_elem, {ir_.maps[guard.map], key});
  emit_.CreateCondBr(emit_.CreateIsNull(nesting_), skip, test);

  emit_.SetInsertPoint(test);
  llvm::Value* depth = emit_.CreateLoad(emit_.getInt64Ty(), nesting_, true, "nesting");
  emit_.CreateCondBr(emit_.CreateICmpULT(depth, emit_.getInt64(mir::NestingGuard::kMostRuns)), entered, skip);

  emit_.SetInsertPoint(skip);
  llvm::Value* running = emit_.CreateLoad(
      emit_.getInt64Ty(), address(plan_.routine->state + offsetof(abi::State, running)), true, "running");
  emit_.atomic(llvm::AtomicRMWInst::Add, address(guard.skipped), running);
  emit_.CreateRet(emit_.getInt64(traits(*plan_.routine->hook).result));

  emit_.SetInsertPoint(entered);
  emit_.atomic(llvm::AtomicRMWInst::Add, nesting_, emit_.getInt64(1));
}

void Activation::join_sleepers() {
  const mir::Address state = plan_.routine->state;
  llvm::Value* side =
      emit_.CreateLoad(emit_.getInt64Ty(), address(state + offsetof(abi::State, sleeper_side)), true, "side");
  llvm::Value* row = emit_.CreateAnd(emit_.helper(BPF_FUNC_get_smp_processor_id, {}), abi::kSleeperRows - 1);
  llvm::Value* both = emit_.CreateGEP(llvm::ArrayType::get(emit_.getInt8Ty(), sizeof(abi::Sleepers)),
                                      address(plan_.routine->sleepers), row);
  sleepers_ = emit_.CreateGEP(emit_.getInt64Ty(), both, emit_.CreateAnd(side, 1), "sleepers");
  emit_.atomic(llvm::AtomicRMWInst::Add, sleepers_, emit_.getInt64(1));
}

bool Activation::is_register(const mir::Address& address) const {
  return address.base == mir::Address::Base::kSlot &&
         plan_.layout.homes[address.id].kind == mir::Home::Kind::kRegister;
}

llvm::Value* Activation::address(const mir::Address& place) {
  if (place.base == mir::Address::Base::kGlobal) return emit_.offset(ir_.globals[place.id], place.offset);
  return slot_address(place.id, place.offset);
}

// Worked out anew at each use, where it folds into the instruction and holds no register.
llvm::Value* Activation::slot_address(uint32_t id, int64_t offset) {
  const mir::Slot& slot = plan_.routine->slots[id];
  const mir::Home home = plan_.layout.homes[id];
  if (home.kind == mir::Home::Kind::kRegister) {
    llvm::Value*& variable = pointers_[id];
    if (variable == nullptr) variable = allocate(emit_.getInt64Ty(), slot.name);
    return variable;
  }
  llvm::Value* area = home.kind == mir::Home::Kind::kStack ? stack_ : frame_;
  if (!slot.layout || emit_.getContext().shouldDiscardValueNames()) {
    return emit_.offset(area, home.offset + offset, slot.name);
  }
  llvm::Value*& whole = pointers_[id];
  if (whole == nullptr || llvm::cast<llvm::Instruction>(whole)->getParent() != emit_.GetInsertBlock()) {
    whole = emit_.offset(area, home.offset, slot.name);
  }
  return emit_.field(whole, *slot.layout, offset, slot.name + ".field");
}

llvm::Value* Activation::cpu() {
  llvm::Value* id = emit_.helper(BPF_FUNC_get_smp_processor_id, {});
  return emit_.CreateAnd(id, emit_.CreateLoad(emit_.getInt64Ty(), ir_.max_cpu_id, true, "max_cpu_id"), "cpu");
}

// The key is dead once a frame is found, so the verifier checks what follows once, not for each key.
void Activation::claim_frame(llvm::Value* cpu_id) {
  llvm::BasicBlock* before = emit_.GetInsertBlock();
  llvm::BasicBlock* claimed = emit_.new_block("frame.claimed");
  llvm::BasicBlock* none = emit_.new_block("frame.none");
  llvm::BasicBlock* busy = emit_.new_block("frame.busy");
  llvm::BasicBlock* lock = emit_.new_block("frame.lock");
  llvm::BasicBlock* attempt = emit_.new_block("frame.try");
  llvm::Value* count = emit_.getInt64(ir_.plan.frames_per_cpu());
  llvm::Value* mask = emit_.CreateLoad(emit_.getInt64Ty(), ir_.scratch_mask, true, "scratch_mask");
  llvm::Value* first = emit_.CreateMul(emit_.CreateAnd(cpu_id, mask), count, "first_frame");
  emit_.CreateBr(attempt);

  emit_.SetInsertPoint(attempt);
  llvm::PHINode* tried = emit_.CreatePHI(emit_.getInt64Ty(), 2, "tried");
  llvm::Value* key = allocate(emit_.getInt32Ty(), "frame_key");
  emit_.CreateStore(emit_.convert(emit_.CreateAdd(first, tried), emit_.getInt32Ty()), key);
  frame_ = emit_.helper(BPF_FUNC_map_lookup_elem, {ir_.maps.back(), key});
  frame_->setName("frame");
  emit_.CreateCondBr(emit_.CreateIsNull(frame_), none, lock);

  emit_.SetInsertPoint(lock);
  llvm::Value* was_taken = emit_.atomic(llvm::AtomicRMWInst::Xchg, frame_, emit_.getInt64(1));
  emit_.CreateCondBr(emit_.is_true(was_taken), busy, claimed);

  emit_.SetInsertPoint(busy);
  llvm::Value* next = emit_.CreateAdd(tried, emit_.getInt64(1));
  tried->addIncoming(emit_.getInt64(0), before);
  tried->addIncoming(next, busy);
  emit_.CreateCondBr(emit_.CreateICmpULT(next, count), attempt, none);

  emit_.SetInsertPoint(none);
  emit_.atomic(llvm::AtomicRMWInst::Add, address(plan_.routine->no_frame_counter), emit_.getInt64(1));
  leave(emit_.getInt64(0));

  emit_.SetInsertPoint(claimed);
  emit_.CreateStore(frame_, held_frame_);
}

void Activation::leave(llvm::Value* result) {
  result_->addIncoming(emit_.word(result), emit_.GetInsertBlock());
  emit_.CreateBr(exit_);
}

void Activation::finish() {
  emit_.SetInsertPoint(exit_);
  if (held_frame_ != nullptr) release_frame();
  if (nesting_ != nullptr) emit_.atomic(llvm::AtomicRMWInst::Add, nesting_, emit_.getInt64(~uint64_t{0}));
  if (sleepers_ != nullptr) emit_.atomic(llvm::AtomicRMWInst::Add, sleepers_, emit_.getInt64(~uint64_t{0}));
  llvm::Value* result =
      result_->getNumIncomingValues() == 0 ? emit_.getInt64(0) : result_->hasConstantValue();
  if (result != nullptr && llvm::isa<llvm::Constant>(result)) {
    result_->eraseFromParent();
    emit_.CreateRet(result);
  } else {
    emit_.CreateRet(result_);
  }
}

void Activation::release_frame() {
  llvm::BasicBlock* done = emit_.new_block("return");
  llvm::BasicBlock* release = emit_.new_block("frame.release");
  llvm::Value* held = emit_.CreateLoad(emit_.getPtrTy(), held_frame_, "held");
  emit_.CreateCondBr(emit_.is_true(held), release, done);
  emit_.SetInsertPoint(release);
  // Another CPU may take the frame next, and must not see this store before the earlier ones.
  if (arch::kKeepsOrderOfStores) {
    emit_.CreateStore(emit_.getInt64(0), held, true);
  } else {
    emit_.atomic(llvm::AtomicRMWInst::Xchg, held, emit_.getInt64(0));
  }
  emit_.CreateBr(done);
  emit_.SetInsertPoint(done);
}

}  // namespace sonde::codegen

// The optimiser. LLVM's pipelines take longer than all the rest of a start-up, and make code that the
// verifier refuses: pointers that are ORed or moved as 32 bits, merged loads from the context, bounds
// checks on a copy. The mid-level IR is already direct, so these few steps are all that it needs.

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "codegen/forgetting.h"
#include "codegen/ir_module.h"

namespace sonde::codegen {
namespace {

// A function with more call sites than this is called.
constexpr unsigned kMostInlinedCalls = 4;

class Promoter : public llvm::LoadAndStorePromoter {
 public:
  using LoadAndStorePromoter::LoadAndStorePromoter;

  // LLVM's own searches the list.
  bool isInstInList(llvm::Instruction* access,
                    const llvm::SmallVectorImpl<llvm::Instruction*>& all) const override {
    return llvm::getLoadStorePointerOperand(access) == llvm::getLoadStorePointerOperand(all.front());
  }
};

// One variable at a time costs only as much as its uses; mem2reg costs variables times blocks.
void promote_variables(llvm::Function& function) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : entry) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (variable != nullptr && llvm::isAllocaPromotable(variable) &&
        std::ranges::all_of(variable->users(), llvm::IsaPred<llvm::LoadInst, llvm::StoreInst>)) {
      variables.push_back(variable);
    }
  }
  for (llvm::AllocaInst* variable : variables) {
    // The verifier refuses an undefined register even on a path that cannot be taken.
    llvm::IRBuilder<>(variable->getNextNode())
        .CreateStore(llvm::Constant::getNullValue(variable->getAllocatedType()), variable);
    llvm::SmallVector<llvm::Instruction*> accesses;
    for (llvm::User* user : variable->users()) accesses.push_back(llvm::cast<llvm::Instruction>(user));
    llvm::SSAUpdater updater;
    Promoter(accesses, updater, variable->getName()).run(accesses);
    variable->eraseFromParent();
  }
}

// As volatile words, which LLVM neither turns into a library call nor loads all before it stores any.
void expand(llvm::MemIntrinsic& operation, uint64_t size) {
  llvm::IRBuilder<> builder(&operation);
  const auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(&operation);
  uint64_t width = std::min<uint64_t>(operation.getDestAlign().valueOrOne().value(), 8);
  if (copy != nullptr) width = std::min(width, copy->getSourceAlign().valueOrOne().value());
  for (uint64_t done = 0; done < size; done += width) {
    while (done + width > size) width /= 2;
    llvm::Type* type = builder.getIntNTy(width * 8);
    const auto at = [&](llvm::Value* base) { return builder.CreatePtrAdd(base, builder.getInt64(done)); };
    llvm::Value* value = llvm::Constant::getNullValue(type);
    if (copy != nullptr) value = builder.CreateLoad(type, at(copy->getRawSource()), true);
    builder.CreateStore(value, at(operation.getRawDest()), true);
  }
  operation.eraseFromParent();
}

// LLVM would store an array byte by byte.
void store_text_as_number(llvm::StoreInst& store) {
  const auto* text = llvm::dyn_cast<llvm::ConstantDataArray>(store.getValueOperand());
  if (text == nullptr || text->getRawDataValues().size() > sizeof(uint64_t)) return;
  const llvm::StringRef bytes = text->getRawDataValues();
  uint64_t number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  store.setOperand(0, llvm::ConstantInt::get(store.getContext(), llvm::APInt(bytes.size() * 8, number)));
}

void expand_copies(llvm::BasicBlock& block) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) store_text_as_number(*store);
    auto* operation = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction);
    if (operation == nullptr) continue;
    const auto* size = llvm::dyn_cast<llvm::ConstantInt>(operation->getLength());
    const auto* fill = llvm::dyn_cast<llvm::ConstantInt>(operation->getArgOperand(1));
    if (size != nullptr && (llvm::isa<llvm::MemCpyInst>(operation) || (fill != nullptr && fill->isZero()))) {
      expand(*operation, size->getZExtValue());
    }
  }
}

// What `block` decides, if all that it does is to compare a phi with a constant and branch.
llvm::ICmpInst* sole_test(llvm::BasicBlock& block) {
  auto* phi = llvm::dyn_cast<llvm::PHINode>(&block.front());
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (phi == nullptr || branch == nullptr || !branch->isConditional() || !phi->hasOneUse()) return nullptr;
  auto* test = llvm::dyn_cast<llvm::ICmpInst>(phi->getNextNode());
  const bool is_sole = test != nullptr && test->getNextNode() == branch && branch->getCondition() == test &&
                       test->hasOneUse() && test->getOperand(0) == phi &&
                       llvm::isa<llvm::Constant>(test->getOperand(1));
  return is_sole ? test : nullptr;
}

// Sends a path that brings a constant to such a block straight on: this is what && and || leave.
void thread_jumps(llvm::BasicBlock& block) {
  llvm::ICmpInst* test = sole_test(block);
  if (test == nullptr) return;
  auto& phi = llvm::cast<llvm::PHINode>(block.front());
  for (unsigned i = phi.getNumIncomingValues(); i-- > 0 && phi.getNumIncomingValues() > 1;) {
    llvm::BasicBlock* source = phi.getIncomingBlock(i);
    auto* value = llvm::dyn_cast<llvm::ConstantInt>(phi.getIncomingValue(i));
    auto* other = llvm::dyn_cast<llvm::ConstantInt>(test->getOperand(1));
    if (value == nullptr || other == nullptr || source->getSingleSuccessor() != &block) continue;
    const bool holds = llvm::ICmpInst::compare(value->getValue(), other->getValue(), test->getPredicate());
    llvm::BasicBlock* target = block.getTerminator()->getSuccessor(holds ? 0 : 1);
    if (target == &block) continue;
    for (llvm::PHINode& later : target->phis())
      later.addIncoming(later.getIncomingValueForBlock(&block), source);
    source->getTerminator()->replaceSuccessorWith(&block, target);
    phi.removeIncomingValue(i, false);
  }
}

void fold_instructions(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    const llvm::SimplifyQuery query(function.getDataLayout());
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
      // What LLVM can prove about a comparison, the verifier may still need to see checked.
      const bool is_check =
          llvm::isa<llvm::ICmpInst>(instruction) &&
          !std::ranges::all_of(instruction.operand_values(), llvm::IsaPred<llvm::Constant>) &&
          !llvm::cast<llvm::ICmpInst>(instruction).isEquality();
      llvm::Value* simpler = forgotten_constant(instruction);
      if (simpler == nullptr && !is_check) simpler = llvm::simplifyInstruction(&instruction, query);
      if (simpler == nullptr || llvm::isa<llvm::UndefValue>(simpler)) continue;
      instruction.replaceAllUsesWith(simpler);
      if (llvm::isInstructionTriviallyDead(&instruction)) instruction.eraseFromParent();
    }
    llvm::ConstantFoldTerminator(&block);
  }
  llvm::EliminateUnreachableBlocks(function);
}

void remove_dead_instructions(llvm::Function& function) {
  for (llvm::BasicBlock& block : llvm::reverse(function)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (llvm::isInstructionTriviallyDead(&instruction)) instruction.eraseFromParent();
    }
  }
}

void join_blocks(llvm::Function& function) {
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(llvm::drop_begin(function))) {
    const llvm::BasicBlock* before = block.getSinglePredecessor();
    if (before != nullptr && !llvm::hasNItemsOrMore(*before, kBlockLimit))
      llvm::MergeBlockIntoPredecessor(&block);
  }
}

// Only where no phi has to change: LLVM's own way takes time for each of the target's predecessors.
void bypass_empty_blocks(llvm::Function& function) {
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(llvm::drop_begin(function))) {
    llvm::BasicBlock* next = block.getSingleSuccessor();
    if (next == nullptr || next == &block || !block.front().isTerminator() || !next->phis().empty()) continue;
    block.replaceAllUsesWith(next);
    block.eraseFromParent();
  }
}

void split_large_blocks(llvm::Function& function) {
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
    std::vector<llvm::Instruction*> cuts;
    uint32_t count = 0;
    for (llvm::Instruction& instruction : block) {
      // An address stays with the access that it folds into.
      const bool may_cut = llvm::isa_and_present<llvm::StoreInst, llvm::CallInst>(instruction.getPrevNode());
      if (++count < 2 * kBlockLimit || !may_cut) continue;
      cuts.push_back(&instruction);
      count = 0;
    }
    for (llvm::Instruction* cut : llvm::reverse(cuts)) block.splitBasicBlock(cut);
  }
}

// Instruction selection sees one block at a time: a test from another block would be made as 0 or 1.
void sink_tests(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) continue;
    auto* test = llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition());
    if (test == nullptr || test->getParent() == &block) continue;
    llvm::Instruction* copy = test->clone();
    copy->insertBefore(branch);
    branch->setCondition(copy);
  }
}

void tidy(llvm::Function& function) {
  fold_instructions(function);
  for (llvm::BasicBlock& block : function) thread_jumps(block);
  fold_instructions(function);
  sink_tests(function);
  remove_dead_instructions(function);
  join_blocks(function);
  bypass_empty_blocks(function);
}

bool is_worth_inlining(const llvm::CallInst& call, const llvm::DenseSet<const llvm::Function*>& rare) {
  const llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && !callee->isDeclaration() && callee != call.getFunction() &&
         (rare.contains(callee) || call.hasFnAttr(llvm::Attribute::AlwaysInline));
}

// Last call first, so that each split of a block moves little. The rounds end recursion in imported C.
void inline_calls(llvm::Function& function, const llvm::DenseSet<const llvm::Function*>& rare) {
  constexpr int kDeepest = 8;
  std::vector<llvm::CallBase*> calls;
  for (llvm::BasicBlock& block : function) {
    for (llvm::Instruction& instruction : block) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && is_worth_inlining(*call, rare)) calls.push_back(call);
    }
  }
  for (int depth = 0; depth < kDeepest && !calls.empty(); ++depth) {
    const std::vector<llvm::CallBase*> round = std::exchange(calls, {});
    for (llvm::CallBase* call : llvm::reverse(round)) {
      const bool is_forced = call->getAttributes().hasFnAttr(llvm::Attribute::AlwaysInline);
      llvm::InlineFunctionInfo inlined;
      llvm::InlineFunction(*call, inlined);
      for (llvm::CallBase* inner : inlined.InlinedCallSites) {
        if (is_forced) inner->addFnAttr(llvm::Attribute::AlwaysInline);
        if (is_worth_inlining(*llvm::cast<llvm::CallInst>(inner), rare)) calls.push_back(inner);
      }
    }
  }
}

void remove_unused_functions(llvm::Module& module) {
  for (bool changed = true; changed;) {
    changed = false;
    for (llvm::Function& function : llvm::make_early_inc_range(module)) {
      function.removeDeadConstantUsers();
      if (!function.use_empty() || !(function.hasLocalLinkage() || function.isDeclaration())) continue;
      function.eraseFromParent();
      changed = true;
    }
  }
}

}  // namespace

void simplify(llvm::Module& module, const std::vector<ScriptValue>& script_values) {
  remove_unused_functions(module);
  llvm::DenseSet<const llvm::Function*> rare;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    promote_variables(function);
    if (!function.hasNUsesOrMore(kMostInlinedCalls + 1) &&
        !function.hasFnAttribute(llvm::Attribute::NoInline)) {
      rare.insert(&function);
    }
  }
  plan_forgetting(script_values);
  for (llvm::Function& function : module) inline_calls(function, rare);
  remove_unused_functions(module);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    tidy(function);
    emit_forgetting(function);
    for (llvm::BasicBlock& block : function) expand_copies(block);
    split_large_blocks(function);
    shorten_jumps(function);
  }
  remove_unused_functions(module);
}

}  // namespace sonde::codegen

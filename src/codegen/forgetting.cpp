#include "codegen/forgetting.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <vector>

#include "codegen/ir_builder.h"

namespace sonde::codegen {
namespace {

constexpr llvm::StringLiteral kPlaceholder = "sonde.forget";
// So few cannot multiply into much, and a one-liner then pays nothing.
constexpr size_t kHarmlessPlaceholders = 2;

bool is_placeholder(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledFunction() != nullptr &&
         call->getCalledFunction()->getName() == kPlaceholder;
}

llvm::CallInst* add_placeholder(llvm::Value* value, llvm::Instruction* before) {
  llvm::IRBuilder<> builder(before);
  const llvm::FunctionCallee callee =
      before->getModule()->getOrInsertFunction(kPlaceholder, value->getType(), value->getType());
  llvm::CallInst* call = builder.CreateCall(callee, {value});
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

// Whether what the verifier learns from a comparison reaches the operand of `user`. It follows copies,
// and since Linux 6.11 also the addition of a constant. Inline assembly begins a check of bounds.
bool is_compared(const llvm::User* user, int steps = 3) {
  if (llvm::isa<llvm::ICmpInst>(user)) return true;
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(user)) return call->isInlineAsm();
  const auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(user);
  const bool is_offset =
      sum != nullptr &&
      (sum->getOpcode() == llvm::Instruction::Add || sum->getOpcode() == llvm::Instruction::Sub) &&
      std::ranges::any_of(sum->operand_values(), llvm::IsaPred<llvm::Constant>);
  return steps > 0 && (is_offset || llvm::isa<llvm::CastInst>(user)) &&
         std::ranges::any_of(user->users(),
                             [&](const llvm::User* next) { return is_compared(next, steps - 1); });
}

void compare_copies(llvm::Instruction& variable) {
  std::vector<llvm::Use*> uses;
  for (llvm::Use& use : variable.uses()) {
    if (is_compared(use.getUser())) uses.push_back(&use);
  }
  for (llvm::Use* use : uses)
    use->set(add_placeholder(&variable, llvm::cast<llvm::Instruction>(use->getUser())));
}

// Whether the value is gone before the next branch could multiply it, as those of && and || are.
bool is_brief(const llvm::Instruction& value) {
  if (!value.hasOneUse()) return value.use_empty();
  const llvm::Instruction* user = value.user_back();
  if (llvm::isa<llvm::ICmpInst>(user)) return user->getParent() == value.getParent();
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
  return phi != nullptr && phi->getIncomingBlock(*value.use_begin()) == value.getParent();
}

// BPF makes a number of a comparison by a branch, where it is compared. So that is where its users get it
// from.
llvm::Instruction* as_number(llvm::Instruction& test) {
  llvm::Instruction* number = nullptr;
  llvm::SmallVector<llvm::User*> users(test.users());
  for (llvm::User* user : users) {
    auto* widened = llvm::dyn_cast<llvm::ZExtInst>(user);
    if (widened == nullptr) continue;
    llvm::IRBuilder<> builder(test.getNextNode());
    if (number == nullptr)
      number = llvm::cast<llvm::Instruction>(builder.CreateZExt(&test, builder.getInt64Ty()));
    builder.SetInsertPoint(widened);
    widened->replaceAllUsesWith(builder.CreateTrunc(number, widened->getType()));
  }
  return number;
}

// Forgets the values that differ by the path that was taken.
class Joins {
 public:
  void forget(llvm::Instruction& value) {
    pending_.push_back(&value);
    while (!pending_.empty()) {
      llvm::Instruction* next = pending_.pop_back_val();
      if (seen_.insert(next).second) forget_one(*next);
    }
  }

 private:
  void forget_one(llvm::Instruction& value) {
    if (value.getType()->isIntegerTy(1)) {
      if (llvm::Instruction* number = as_number(value)) pending_.push_back(number);
      return;
    }
    if (!value.getType()->isIntegerTy(64) || !depends_on_path(&value)) return;
    auto* phi = llvm::dyn_cast<llvm::PHINode>(&value);
    if (phi != nullptr) {
      // A variable has one at each join, whether or not it is read there.
      for (llvm::Value* incoming : phi->incoming_values()) {
        if (auto* earlier = llvm::dyn_cast<llvm::PHINode>(incoming)) pending_.push_back(earlier);
      }
    }
    if (is_brief(value)) return;
    llvm::CallInst* forgotten =
        add_placeholder(&value, phi != nullptr ? phi->getParent()->getFirstNonPHI() : value.getNextNode());
    value.replaceUsesWithIf(forgotten, [&](const llvm::Use& use) { return use.getUser() != forgotten; });
  }

  bool depends_on_path(const llvm::Value* value) {
    if (llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::ICmpInst>(value)) return true;
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(value))
      return call->getCalledFunction() != nullptr && !call->getCalledFunction()->isDeclaration();
    if (!llvm::isa<llvm::BinaryOperator, llvm::CastInst>(value)) return false;
    if (const auto known = depends_.find(value); known != depends_.end()) return known->second;
    const bool depends = std::ranges::any_of(llvm::cast<llvm::User>(value)->operand_values(),
                                             [&](const llvm::Value* each) { return depends_on_path(each); });
    return depends_[value] = depends;
  }

  llvm::SmallVector<llvm::Instruction*> pending_;
  llvm::DenseSet<const llvm::Instruction*> seen_;
  llvm::DenseMap<const llvm::Value*, bool> depends_;
};

}  // namespace

void plan_forgetting(const std::vector<ScriptValue>& values) {
  llvm::MapVector<llvm::Instruction*, unsigned> readers;
  for (const ScriptValue& each : values) {
    if (auto* instruction =
            llvm::dyn_cast_if_present<llvm::Instruction>(static_cast<llvm::Value*>(each.value)))
      readers[instruction] += each.readers;
  }
  for (const auto& [value, count] : readers) {
    const bool lives_on = std::ranges::any_of(value->users(), llvm::IsaPred<llvm::PHINode>);
    if (value->getType()->isIntegerTy(64) && count + (lives_on ? 1 : 0) > 1) compare_copies(*value);
  }
  Joins joins;
  for (const auto& entry : readers) joins.forget(*entry.first);
}

llvm::Value* forgotten_constant(llvm::Instruction& instruction) {
  return is_placeholder(instruction) ? llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(0)) : nullptr;
}

void emit_forgetting(llvm::Function& function) {
  std::vector<llvm::Instruction*> placeholders;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (is_placeholder(instruction)) placeholders.push_back(&instruction);
  }
  IrBuilder emit(function.getContext());
  for (llvm::Instruction* placeholder : placeholders) {
    emit.SetInsertPoint(placeholder);
    llvm::Value* value = placeholder->getOperand(0);
    placeholder->replaceAllUsesWith(
        placeholders.size() <= kHarmlessPlaceholders ? value : emit.CreateXor(emit.unknown_zero(), value));
    placeholder->eraseFromParent();
  }
}

}  // namespace sonde::codegen

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/Intrinsics.h>

#include <linux/bpf.h>

#include <array>
#include <bit>
#include <vector>

#include "codegen/activation.h"
#include "codegen/forgetting.h"
#include "codegen/ir_builder.h"
#include "codegen/ir_module.h"
#include "mir/forgettable.h"

namespace sonde::codegen {
namespace {

using mir::Instruction;
using mir::Op;

llvm::Instruction::BinaryOps binary_opcode(Op op) {
  switch (op) {
    case Op::kSubtract:
      return llvm::Instruction::Sub;
    case Op::kMultiply:
      return llvm::Instruction::Mul;
    case Op::kDivide:
      return llvm::Instruction::UDiv;
    case Op::kRemainder:
      return llvm::Instruction::URem;
    case Op::kAnd:
      return llvm::Instruction::And;
    case Op::kOr:
      return llvm::Instruction::Or;
    case Op::kXor:
      return llvm::Instruction::Xor;
    case Op::kShiftLeft:
      return llvm::Instruction::Shl;
    case Op::kShiftRight:
      return llvm::Instruction::LShr;
    case Op::kShiftRightSigned:
      return llvm::Instruction::AShr;
    default:
      return llvm::Instruction::Add;
  }
}

llvm::CmpInst::Predicate predicate_of(const Instruction& instruction) {
  if (instruction.op == Op::kEqual) return llvm::CmpInst::ICMP_EQ;
  if (instruction.op == Op::kNotEqual) return llvm::CmpInst::ICMP_NE;
  if (instruction.op == Op::kLess)
    return instruction.is_signed ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT;
  return instruction.is_signed ? llvm::CmpInst::ICMP_SLE : llvm::CmpInst::ICMP_ULE;
}

// What the functions of one routine share while they are lowered.
struct RoutineState {
  std::vector<llvm::Value*> values;  // by Reg
  mir::Forgettable forgettable;
  std::vector<ScriptValue>& script_values;
};

// Turns one function into LLVM IR. A comparison's Reg holds an i1 until something needs the number.
class FunctionLowering {
 public:
  FunctionLowering(const IrModule& ir, uint32_t routine, uint32_t function, IrBuilder& emit,
                   RoutineState& state)
      : ir_(ir),
        plan_(ir.plan.routines[routine]),
        siblings_(ir.functions[routine]),
        index_(function),
        flow_(plan_.flows[function]),
        emit_(emit),
        values_(state.values),
        forgettable_(state.forgettable),
        script_values_(state.script_values),
        activation_(ir, routine, function, emit) {}

  void lower() {
    const std::vector<mir::Block>& source = plan_.routine->functions[index_].blocks;
    llvm::BasicBlock* entry = emit_.GetInsertBlock();
    blocks_.resize(source.size());
    for (const uint32_t block : flow_.order()) {
      blocks_[block] = emit_.new_block(block == 0 ? "body" : source[block].name);
      emit_.SetInsertPoint(blocks_[block]);
    }
    for (const uint32_t block : flow_.order()) lower_block(block, source[block]);
    activation_.finish();
    emit_.SetInsertPoint(entry);
    locate(0);
    emit_.CreateBr(blocks_[0]);
  }

 private:
  void lower_block(uint32_t index, const mir::Block& block) {
    current_ = index;
    emit_.SetInsertPoint(blocks_[index]);
    if (index_ == 0 && plan_.layout.claim_block == index) activation_.claim_frame(cpu());
    uint32_t count = 0;
    for (const Instruction& instruction : block.instructions) {
      if (++count % kBlockLimit == 0) {
        llvm::BasicBlock* rest = emit_.new_block(block.name);
        emit_.CreateBr(rest);
        emit_.SetInsertPoint(rest);
      }
      locate(std::min(instruction.location, kLastLine));
      llvm::Value* value = lower(instruction);
      if (instruction.result) define(instruction, value);
    }
    if (emit_.GetInsertBlock()->getTerminator() == nullptr) activation_.leave(emit_.getInt64(0));
  }

  void define(const Instruction& instruction, llvm::Value* value) {
    values_[instruction.result.id] = value;
    const mir::Meaning meaning = forgettable_.meanings[instruction.result.id];
    if (meaning == mir::Meaning::kNone) return;
    // The verifier ties what is loaded from the stack to what stays there, as if it had a second reader.
    const unsigned readers = instruction.op == Op::kLoad && is_on_stack(instruction.address) ? 2 : 1;
    script_values_.push_back({.value = value, .readers = meaning == mir::Meaning::kVariable ? readers : 0});
  }

  void locate(uint32_t location) {
    const llvm::DebugLoc current = emit_.getCurrentDebugLocation();
    if (current && current.getLine() == location) return;
    emit_.SetCurrentDebugLocation(
        llvm::DILocation::get(emit_.getContext(), location, 0, siblings_[index_]->getSubprogram()));
  }

  llvm::Value* lower(const Instruction& instruction) {
    switch (group_of(instruction.op)) {
      case mir::OpGroup::kArithmetic:
        return arithmetic(instruction);
      case mir::OpGroup::kComparison:
        return compare(instruction);
      case mir::OpGroup::kAccess:
        return access(instruction);
      case mir::OpGroup::kCall:
        return call(instruction);
      case mir::OpGroup::kTerminator:
        return terminate(instruction);
      case mir::OpGroup::kOther:
        break;
    }
    return compute(instruction);
  }

  llvm::Value* compute(const Instruction& instruction) {
    switch (instruction.op) {
      case Op::kArgument:
        // bpf_for_each_map_elem passes the map before the key.
        return siblings_[index_]->getArg(instruction.immediate +
                                         (index_ != 0 && siblings_[index_]->arg_size() > 2 ? 1 : 0));
      case Op::kContext:
        return activation_.context();
      case Op::kCpu:
        return cpu();
      case Op::kMap:
        return ir_.maps[instruction.immediate];
      case Op::kSelect:
        return select(instruction);
      case Op::kExtend:
        return emit_.extend(operand(instruction, 0), instruction.size, instruction.is_signed);
      case Op::kByteSwap:
        return byte_swap(instruction);
      case Op::kOpaque:
        return emit_.opaque(operand(instruction, 0));
      case Op::kScalar:
        return scalar(operand(instruction, 0));
      default:
        return emit_.getInt64(instruction.immediate);
    }
  }

  llvm::Value* select(const Instruction& instruction) {
    llvm::Value* condition = emit_.is_true(operand(instruction, 0));
    llvm::Value* chosen = word(instruction, 1);
    return emit_.CreateSelect(condition, chosen, word(instruction, 2));
  }

  llvm::Value* byte_swap(const Instruction& instruction) {
    llvm::Value* low = emit_.convert(operand(instruction, 0), emit_.getIntNTy(instruction.size * 8));
    return emit_.word(instruction.size == 1 ? low : emit_.CreateUnaryIntrinsic(llvm::Intrinsic::bswap, low));
  }

  // The verifier lets a privileged program negate a pointer, and calls the result a number.
  llvm::Value* scalar(llvm::Value* value) {
    return emit_.CreateNeg(emit_.opaque(emit_.CreateNeg(emit_.opaque(value))));
  }

  llvm::Value* arithmetic(const Instruction& instruction) {
    if (instruction.op == Op::kAdd && operand(instruction, 0)->getType()->isPointerTy()) {
      return emit_.CreatePtrAdd(operand(instruction, 0), word(instruction, 1));
    }
    llvm::Value* left = word(instruction, 0);
    return emit_.CreateBinOp(binary_opcode(instruction.op), left, word(instruction, 1));
  }

  llvm::Value* compare(const Instruction& instruction) {
    llvm::Value* left = word(instruction, 0);
    return emit_.CreateICmp(predicate_of(instruction), left, word(instruction, 1));
  }

  llvm::Value* access(const Instruction& instruction) {
    llvm::Value* place = address(instruction.address);
    if (writes_forked_slot(instruction)) return write_forgotten(instruction, place);
    switch (instruction.op) {
      case Op::kLoad:
        return load(instruction, place);
      case Op::kStore:
        return emit_.CreateAlignedStore(stored_value(instruction, place), place,
                                        llvm::Align(instruction.size), is_volatile(instruction.address));
      case Op::kCopy:
        return emit_.CreateMemCpy(place, alignment(instruction.address), address(instruction.source),
                                  alignment(instruction.source), instruction.size);
      case Op::kZero:
        if (activation_.is_register(instruction.address)) return emit_.CreateStore(emit_.getInt64(0), place);
        return emit_.CreateMemSet(place, emit_.getInt8(0), instruction.size, alignment(instruction.address));
      case Op::kAtomicAdd:
        return emit_.atomic(llvm::AtomicRMWInst::Add, place, operand(instruction, 0));
      case Op::kAtomicOr:
        return emit_.atomic(llvm::AtomicRMWInst::Or, place, operand(instruction, 0));
      case Op::kAtomicAnd:
        return emit_.atomic(llvm::AtomicRMWInst::And, place, operand(instruction, 0));
      case Op::kCompareExchange:
        return compare_exchange(instruction, place);
      default:
        return place;
    }
  }

  [[nodiscard]] bool writes_forked_slot(const Instruction& instruction) const {
    const bool is_words = (instruction.op == Op::kCopy || instruction.op == Op::kZero) &&
                          instruction.size % 8 == 0 && instruction.address.offset % 8 == 0 &&
                          instruction.source.offset % 8 == 0;
    return (instruction.op == Op::kStore || is_words) && is_on_stack(instruction.address) &&
           forgettable_.forked_slots[instruction.address.id];
  }

  llvm::Value* write_forgotten(const Instruction& instruction, llvm::Value* place) {
    llvm::Value* zero = emit_.unknown_zero();
    if (instruction.op == Op::kStore) {
      llvm::Value* value = emit_.CreateXor(zero, word(instruction, 0));
      return emit_.CreateStore(emit_.convert(value, accessed_type(instruction)), place);
    }
    for (uint32_t at = 0; at < instruction.size; at += 8) {
      llvm::Value* value = zero;
      if (instruction.op == Op::kCopy)
        value = emit_.CreateXor(emit_.CreateLoad(emit_.getInt64Ty(), address(instruction.source + at), true),
                                zero);
      emit_.CreateStore(value, emit_.offset(place, at), true);
    }
    return nullptr;
  }

  llvm::Value* load(const Instruction& instruction, llvm::Value* place) {
    llvm::Value* value =
        emit_.CreateLoad(accessed_type(instruction), place, is_volatile(instruction.address));
    return emit_.extend(value, instruction.size, instruction.is_signed);
  }

  // A constant that goes into a string of a tuple is shown as text. simplify() makes it a number again.
  llvm::Value* stored_value(const Instruction& instruction, const llvm::Value* place) {
    llvm::Value* value = emit_.convert(operand(instruction, 0), accessed_type(instruction));
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value);
    const auto* field = llvm::dyn_cast<llvm::GetElementPtrInst>(place);
    if (number == nullptr || number->isZero() || field == nullptr ||
        !field->getResultElementType()->isArrayTy())
      return value;
    const auto bytes = std::bit_cast<std::array<char, 8>>(number->getZExtValue());
    return llvm::ConstantDataArray::getString(emit_.getContext(), {bytes.data(), instruction.size}, false);
  }

  llvm::Value* compare_exchange(const Instruction& instruction, llvm::Value* place) {
    constexpr auto kOrdering = llvm::AtomicOrdering::SequentiallyConsistent;
    llvm::Value* expected = word(instruction, 0);
    return emit_.CreateExtractValue(emit_.CreateAtomicCmpXchg(place, expected, word(instruction, 1),
                                                              llvm::Align(8), kOrdering, kOrdering),
                                    0);
  }

  llvm::Type* accessed_type(const Instruction& instruction) {
    return activation_.is_register(instruction.address) ? emit_.getInt64Ty()
                                                        : emit_.getIntNTy(instruction.size * 8);
  }

  // All memory but a program's own is the kernel's or is shared. And when the stack is short, a value that
  // was put in the frame must not be kept in a register as well.
  [[nodiscard]] bool is_volatile(const mir::Address& place) const {
    if (place.base == mir::Address::Base::kSlot) {
      return plan_.spill_level != SpillLevel::kNone && !activation_.is_register(place);
    }
    if (place.base == mir::Address::Base::kReg) return true;
    const mir::Global& global = ir_.source.globals[place.id];
    return global.set_by_runtime || global.section != ".rodata";
  }

  // The stack is the only memory that the verifier holds to alignment.
  [[nodiscard]] llvm::Align alignment(const mir::Address& place) const {
    return llvm::commonAlignment(llvm::Align(8), is_on_stack(place) ? place.offset : 0);
  }

  [[nodiscard]] bool is_on_stack(const mir::Address& place) const {
    return place.base == mir::Address::Base::kSlot &&
           plan_.layout.homes[place.id].kind == mir::Home::Kind::kStack;
  }

  llvm::Value* address(const mir::Address& place) {
    if (place.base != mir::Address::Base::kReg) return activation_.address(place);
    return emit_.offset(emit_.pointer(values_[place.id]), place.offset);
  }

  llvm::Value* call(const Instruction& instruction) {
    llvm::SmallVector<llvm::Value*> arguments;
    for (const mir::Reg each : instruction.operands) arguments.push_back(values_[each.id]);
    const uint64_t target = instruction.immediate;
    if (instruction.op == Op::kCall) return call(ir_.functions[target][0], arguments, false);
    if (instruction.op == Op::kExternal) {
      return call(ir_.externals[target], arguments, ir_.source.externals[target].result_is_signed);
    }
    if (instruction.op == Op::kHelper) {
      if (!instruction.is_pure || !arguments.empty()) return emit_.helper(target, arguments);
      return once(target, [&] { return pure_helper(target); });
    }
    arguments.append({siblings_[target], activation_.closure(target), emit_.getInt64(0)});
    return emit_.helper(instruction.op == Op::kLoop ? BPF_FUNC_loop : BPF_FUNC_for_each_map_elem, arguments);
  }

  llvm::Value* call(llvm::Function* callee, llvm::SmallVector<llvm::Value*>& arguments, bool is_signed) {
    arguments.resize(callee->arg_size(), emit_.getInt64(0));
    for (const llvm::Argument& parameter : callee->args()) {
      llvm::Value*& argument = arguments[parameter.getArgNo()];
      argument = emit_.convert(argument, parameter.getType());
    }
    llvm::CallInst* result = emit_.CreateCall(callee, arguments);
    if (plan_.spill_level == SpillLevel::kValuesInFrame && index_ != 0)
      result->addFnAttr(llvm::Attribute::AlwaysInline);
    if (result->getType()->isVoidTy()) return emit_.getInt64(0);
    if (result->getType()->isPointerTy()) return result;
    return emit_.CreateIntCast(result, emit_.getInt64Ty(), is_signed);
  }

  llvm::Value* pure_helper(uint64_t id) {
    llvm::CallInst* result = emit_.helper(id, {});
    result->setDoesNotAccessMemory();
    result->setDoesNotThrow();
    result->addFnAttr(llvm::Attribute::WillReturn);
    return result;
  }

  llvm::Value* cpu() {
    return once(BPF_FUNC_unspec, [&] { return activation_.cpu(); });
  }

  // The value that an earlier block has surely made, or else a new one.
  template <typename Make>
  llvm::Value* once(uint64_t key, Make make) {
    auto& [block, value] = made_[key];
    if (value == nullptr || !flow_.dominates(block, current_)) {
      block = current_;
      value = make();
    }
    return value;
  }

  llvm::Value* terminate(const Instruction& instruction) {
    if (instruction.op == Op::kJump) return emit_.CreateBr(blocks_[instruction.immediate]);
    if (instruction.op == Op::kBranch) {
      return emit_.CreateCondBr(emit_.is_true(operand(instruction, 0)), blocks_[instruction.immediate],
                                blocks_[instruction.otherwise]);
    }
    activation_.leave(instruction.operands.empty() ? emit_.getInt64(0) : operand(instruction, 0));
    return nullptr;
  }

  llvm::Value* operand(const Instruction& instruction, size_t i) {
    return values_[instruction.operands[i].id];
  }
  llvm::Value* word(const Instruction& instruction, size_t i) { return emit_.word(operand(instruction, i)); }

  const IrModule& ir_;
  const RoutinePlan& plan_;
  const std::vector<llvm::Function*>& siblings_;  // the routine's functions
  uint32_t index_;                                // among them
  const mir::ControlFlow& flow_;
  IrBuilder& emit_;
  std::vector<llvm::Value*>& values_;  // by Reg
  const mir::Forgettable& forgettable_;
  std::vector<ScriptValue>& script_values_;
  Activation activation_;
  std::vector<llvm::BasicBlock*> blocks_;
  uint32_t current_ = 0;
  llvm::DenseMap<uint64_t, std::pair<uint32_t, llvm::Value*>> made_;  // by helper: a block and its result
};

}  // namespace

std::vector<ScriptValue> lower_functions(IrModule& ir) {
  std::vector<ScriptValue> script_values;
  for (uint32_t routine = 0; routine < ir.functions.size(); ++routine) {
    const RoutinePlan& plan = ir.plan.routines[routine];
    RoutineState state{.values = std::vector<llvm::Value*>(plan.routine->register_count + 1),
                       .forgettable = mir::Forgettable(*plan.routine),
                       .script_values = script_values};
    for (uint32_t index = 0; index < ir.functions[routine].size(); ++index) {
      llvm::Function* function = ir.functions[routine][index];
      if (!plan.layout.functions[index].is_reachable) {
        function->eraseFromParent();
        continue;
      }
      IrBuilder emit(*ir.context);
      emit.SetInsertPoint(llvm::BasicBlock::Create(*ir.context, "entry", function));
      FunctionLowering(ir, routine, index, emit, state).lower();
    }
  }
  return script_values;
}

}  // namespace sonde::codegen

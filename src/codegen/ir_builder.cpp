#include "codegen/ir_builder.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include <linux/bpf.h>

#include "artifact/abi.h"
#include "mir/print.h"

namespace sonde::codegen {

llvm::BasicBlock* IrBuilder::new_block(const llvm::Twine& name) {
  llvm::BasicBlock* current = GetInsertBlock();
  return llvm::BasicBlock::Create(getContext(), name, current->getParent(), current->getNextNode());
}

llvm::Value* IrBuilder::convert(llvm::Value* value, llvm::Type* type) {
  if (value->getType()->isPointerTy()) return type->isPointerTy() ? value : CreatePtrToInt(value, type);
  return type->isPointerTy() ? CreateIntToPtr(value, type) : CreateZExtOrTrunc(value, type);
}

llvm::Value* IrBuilder::is_true(llvm::Value* value) {
  return value->getType()->isIntegerTy(1) ? value : CreateIsNotNull(value);
}

llvm::Value* IrBuilder::extend(llvm::Value* value, uint32_t size, bool is_signed) {
  if (size == sizeof(uint64_t)) return value;
  return CreateIntCast(convert(value, getIntNTy(size * 8)), getInt64Ty(), is_signed);
}

llvm::Value* IrBuilder::opaque(llvm::Value* value) {
  auto* type = llvm::FunctionType::get(getInt64Ty(), {getInt64Ty()}, false);
  return CreateCall(llvm::InlineAsm::get(type, "", "=r,0", true), {word(value)});
}

// It lets a privileged program subtract two pointers, and does not look at which they are.
llvm::Value* IrBuilder::unknown_zero() {
  llvm::Value* pointer = opaque(GetInsertBlock()->getModule()->getNamedGlobal(abi::kMaxCpuId));
  return CreateSub(opaque(pointer), pointer);
}

llvm::Value* IrBuilder::offset(llvm::Value* base, int64_t bytes, const llvm::Twine& name) {
  return bytes == 0 && name.isTriviallyEmpty() ? base : CreatePtrAdd(base, getInt64(bytes), name);
}

llvm::Value* IrBuilder::field(llvm::Value* base, const artifact::Layout& layout, int64_t bytes,
                              const llvm::Twine& name) {
  llvm::Type* whole = type_of(layout);
  std::vector<llvm::Value*> path{getInt32(0)};
  llvm::Type* type = whole;
  while (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
    const llvm::StructLayout* places = GetInsertBlock()->getDataLayout().getStructLayout(record);
    if (bytes < 0 || static_cast<uint64_t>(bytes) >= places->getSizeInBytes()) break;
    const unsigned index = places->getElementContainingOffset(bytes);
    bytes -= static_cast<int64_t>(places->getElementOffset(index));
    path.push_back(getInt32(index));
    type = record->getElementType(index);
  }
  return offset(path.size() == 1 ? base : CreateGEP(whole, base, path, name), bytes);
}

llvm::Type* IrBuilder::type_of(const artifact::Layout& layout) {
  using enum artifact::Layout::Kind;
  const llvm::DataLayout& rules = GetInsertBlock()->getDataLayout();
  llvm::Type* bytes = llvm::ArrayType::get(getInt8Ty(), layout.size);
  if (layout.kind == kBool || layout.kind == kInteger || layout.kind == kPointer || layout.kind == kEnum) {
    return layout.size == 0 ? bytes : getIntNTy(layout.size * 8);
  }
  if (layout.kind != kTuple && layout.kind != kRecord) return bytes;

  std::vector<llvm::Type*> members;
  uint64_t end = 0;
  for (const artifact::Layout::Field& each : layout.fields) {
    llvm::Type* member = type_of(each.layout);
    const llvm::Align alignment = rules.getABITypeAlign(member);
    if (each.offset < end || !llvm::isAligned(alignment, each.offset)) return bytes;
    if (llvm::alignTo(end, alignment) != each.offset) {
      members.push_back(llvm::ArrayType::get(getInt8Ty(), each.offset - end));
    }
    members.push_back(member);
    end = each.offset + rules.getTypeAllocSize(member);
  }
  return llvm::StructType::get(getContext(), members);
}

llvm::CallInst* IrBuilder::helper(uint64_t id, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Value*> values;
  llvm::SmallVector<llvm::Type*> types;
  for (llvm::Value* argument : arguments) {
    values.push_back(argument->getType()->isPointerTy() ? argument : word(argument));
    types.push_back(values.back()->getType());
  }
  const bool gives_pointer =
      id == BPF_FUNC_map_lookup_elem || id == BPF_FUNC_ringbuf_reserve || id == BPF_FUNC_task_storage_get;
  llvm::Type* result = gives_pointer ? static_cast<llvm::Type*>(getPtrTy()) : getInt64Ty();
  return CreateCall(llvm::FunctionType::get(result, types, false), pointer(getInt64(id)), values,
                    mir::helper_name(id));
}

llvm::Value* IrBuilder::atomic(llvm::AtomicRMWInst::BinOp op, llvm::Value* address, llvm::Value* value) {
  return CreateAtomicRMW(op, address, word(value), llvm::Align(8),
                         llvm::AtomicOrdering::SequentiallyConsistent);
}

}  // namespace sonde::codegen

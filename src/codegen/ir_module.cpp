#include "codegen/ir_module.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <linux/bpf.h>

#include <algorithm>

#include "artifact/abi.h"
#include "mir/print.h"

namespace sonde::codegen {
namespace {

// libbpf takes a program's type from its section. The runtime gives the target and the attach type.
const char* section_of(artifact::Hook hook, bool sleepable) {
  const artifact::HookTraits& row = traits(hook);
  return sleepable && row.sleepable_section != nullptr ? row.sleepable_section : row.section;
}

llvm::GlobalVariable* define(llvm::Module& module, llvm::StringRef name, llvm::StringRef section,
                             llvm::Constant* value) {
  auto* global = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, value->getType()));
  global->setInitializer(value);
  global->setSection(section);
  global->setConstant(section == ".rodata");
  global->setAlignment(llvm::Align(8));
  global->setDSOLocal(true);
  return global;
}

llvm::GlobalVariable* define_global(llvm::Module& module, const mir::Global& source) {
  std::string bytes = source.bytes;
  bytes.resize(std::max(source.size, 1U));
  llvm::GlobalVariable* global =
      define(module, source.name, source.section,
             llvm::ConstantDataArray::getString(module.getContext(), bytes, false));
  global->setExternallyInitialized(source.set_by_runtime);
  return global;
}

// Only the BTF of a map's variable means anything. The name of its type repeats that for readers of the IR.
llvm::GlobalVariable* define_map(llvm::Module& module, const mir::MapDefinition& map) {
  constexpr size_t kAttributes = 5;
  llvm::LLVMContext& context = module.getContext();
  const std::string name = mir::describe(map);
  llvm::StructType* type = llvm::StructType::getTypeByName(context, name);
  if (type == nullptr) {
    type =
        llvm::StructType::create(name, llvm::ArrayType::get(llvm::PointerType::get(context, 0), kAttributes));
  }
  return define(module, map.name, ".maps", llvm::Constant::getNullValue(type));
}

// What bpf_loop and bpf_for_each_map_elem pass to each callback of the routine.
std::vector<std::vector<llvm::Type*>> parameter_types(const mir::Routine& routine,
                                                      llvm::LLVMContext& context) {
  llvm::Type* word = llvm::Type::getInt64Ty(context);
  llvm::Type* pointer = llvm::PointerType::get(context, 0);
  std::vector<std::vector<llvm::Type*>> types(routine.functions.size(), {word, pointer});
  types[0] = routine.hook ? std::vector{pointer} : std::vector(routine.argument_count, word);
  for (const mir::Function& function : routine.functions) {
    for (const mir::Block& block : function.blocks) {
      for (const mir::Instruction& instruction : block.instructions) {
        if (instruction.op == mir::Op::kEachRow) types[instruction.immediate].assign(4, pointer);
      }
    }
  }
  return types;
}

std::vector<llvm::Function*> declare_routine(llvm::Module& module, const mir::Routine& routine) {
  std::vector<llvm::Function*> functions;
  for (const auto& parameters : parameter_types(routine, module.getContext())) {
    auto* type = llvm::FunctionType::get(llvm::Type::getInt64Ty(module.getContext()), parameters, false);
    functions.push_back(llvm::Function::Create(type, llvm::Function::InternalLinkage, "", module));
    functions.back()->setDoesNotThrow();
  }
  if (routine.hook) {
    functions[0]->setName(routine.functions[0].name);
    functions[0]->setLinkage(llvm::Function::ExternalLinkage);
    functions[0]->setSection(section_of(*routine.hook, routine.sleepable));
  }
  return functions;
}

}  // namespace

IrModule::IrModule(const mir::Module& mir_module, const Plan& mir_plan, bool readable)
    : source(mir_module),
      plan(mir_plan),
      context(std::make_unique<llvm::LLVMContext>()),
      module(std::make_unique<llvm::Module>("sonde", *context)),
      definitions(source.maps) {
  context->setDiscardValueNames(!readable);
  module->setTargetTriple("bpfel");
  module->setDataLayout("e-m:e-p:64:64-i64:64-i128:128-n32:64-S128");

  define(*module, "LICENSE", "license", llvm::ConstantDataArray::getString(*context, source.license));
  if (plan.frame_size() != 0) {
    definitions.push_back({.name = abi::kScratch,
                           .type = BPF_MAP_TYPE_ARRAY,
                           .key_size = sizeof(uint32_t),
                           .value_size = plan.frame_size(),
                           .max_entries = plan.frames_per_cpu()});
  }
  for (const mir::MapDefinition& map : definitions) maps.push_back(define_map(*module, map));
  const auto set_by_runtime = [&](const char* name) {
    llvm::GlobalVariable* word =
        define(*module, name, ".rodata", llvm::ConstantInt::get(*context, llvm::APInt(64, 0)));
    word->setExternallyInitialized(true);
    return word;
  };
  max_cpu_id = set_by_runtime(abi::kMaxCpuId);
  if (plan.frame_size() != 0) scratch_mask = set_by_runtime(abi::kScratchMask);
  for (const mir::Global& global : source.globals) globals.push_back(define_global(*module, global));

  // The programs are named first: the runtime looks them up, while the rest may get a suffix.
  for (const RoutinePlan& each : plan.routines) functions.push_back(declare_routine(*module, *each.routine));
  for (size_t routine = 0; routine < functions.size(); ++routine) {
    for (size_t i = 0; i < functions[routine].size(); ++i) {
      functions[routine][i]->setName(source.routines[routine].functions[i].name);
    }
  }
}

IrModule::~IrModule() = default;

std::string IrModule::text(bool with_debug_metadata) const {
  std::string out;
  llvm::raw_string_ostream stream(out);
  if (with_debug_metadata) {
    module->print(stream, nullptr);
    return out;
  }
  const std::unique_ptr<llvm::Module> copy = llvm::CloneModule(*module);
  llvm::StripDebugInfo(*copy);
  if (llvm::NamedMDNode* flags = copy->getModuleFlagsMetadata()) copy->eraseNamedMetadata(flags);
  copy->print(stream, nullptr);
  return out;
}

}  // namespace sonde::codegen

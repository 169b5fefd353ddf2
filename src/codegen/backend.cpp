#include "codegen/backend.h"

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <new>
#include <optional>
#include <string_view>

// TargetSelect.h would declare these among those of every other target.
extern "C" {
void LLVMInitializeBPFTargetInfo();
void LLVMInitializeBPFTarget();
void LLVMInitializeBPFTargetMC();
void LLVMInitializeBPFAsmPrinter();
void LLVMInitializeBPFAsmParser();
}

namespace sonde::codegen {
namespace {

// The passes that move code between blocks or reorder blocks. They would undo the limits on the sizes
// of blocks and jumps, merge instructions that the verifier needs apart, and take most of the time.
constexpr std::array<std::string_view, 26> kUnwantedPasses{
    "block-placement",
    "branch-folder",
    "canon-freeze",
    "codegenprepare",
    "consthoist",
    "early-machinelicm",
    "early-tailduplication",
    "expand-large-div-rem",
    "expand-large-fp-convert",
    "expand-memcmp",
    "expand-reductions",
    "expandvp",
    "gc-lowering",
    "loop-reduce",
    "machine-cse",
    "machine-sink",
    "machinelicm",
    "mergeicmps",
    "partially-inline-libcalls",
    "postra-machine-sink",
    "replace-with-veclib",
    "scalarize-masked-mem-intrin",
    "select-optimize",
    "shrink-wrap",
    "tailduplication",
    "tlshoist",
};

// All that is wanted of LLVM's branch folder. The kernel removes jumps to the next instruction too,
// but moves the rest of the program for each.
class FallThrough : public llvm::MachineFunctionPass {
 public:
  FallThrough() : MachineFunctionPass(id) {}

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    for (llvm::MachineBasicBlock& block : function) {
      if (block.empty() || !block.back().isUnconditionalBranch()) continue;
      const llvm::MachineOperand& target = block.back().getOperand(0);
      if (target.isMBB() && block.isLayoutSuccessor(target.getMBB())) block.back().eraseFromParent();
    }
    return true;
  }

 private:
  static inline char id = 0;
};

class ChoosyPassManager : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (info != nullptr &&
        std::ranges::count(kUnwantedPasses, std::string_view(info->getPassArgument())) != 0) {
      unwanted_.emplace_back(pass);
      if (info->getPassArgument() == "branch-folder")
        PassManager::add(std::make_unique<FallThrough>().release());
    } else {
      PassManager::add(pass);
    }
  }

 private:
  std::vector<std::unique_ptr<llvm::Pass>> unwanted_;
};

void set_option(llvm::StringRef name, llvm::StringRef value) {
  llvm::cl::getRegisteredOptions()[name]->addOccurrence(0, name, value);
}

const llvm::Target* initialize_target() {
  LLVMInitializeBPFTargetInfo();
  LLVMInitializeBPFTarget();
  LLVMInitializeBPFTargetMC();
  LLVMInitializeBPFAsmPrinter();
  LLVMInitializeBPFAsmParser();
  // The limit is on whole chains of calls, which are measured here.
  set_option("bpf-stack-size", "1000000000");
  // The order as written needs the fewest registers, and the JIT's CPU reorders anyway.
  set_option("pre-RA-sched", "source");
  std::string error;
  return llvm::TargetRegistry::lookupTarget("bpfel", error);
}

std::unique_ptr<llvm::TargetMachine> create_machine() {
  static const llvm::Target* const kTarget = initialize_target();
  return std::unique_ptr<llvm::TargetMachine>(kTarget->createTargetMachine(
      "bpfel", "v3", "", llvm::TargetOptions(), std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Less));
}

void handle_diagnostic(const llvm::DiagnosticInfo* info, void* opaque) {
  IrModule& ir = *static_cast<IrModule*>(opaque);
  if (const auto* stack = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(info)) {
    ir.stack_sizes[&stack->getFunction()] = stack->getStackSize();
  } else if (info->getSeverity() == llvm::DS_Error && ir.error.empty()) {
    llvm::raw_string_ostream stream(ir.error);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info->print(printer);
    ir.error = llvm::StringRef(ir.error).trim().str();
  }
}

// What the deepest chains of calls from each function take, as the verifier counts.
class ChainMeter {
 public:
  explicit ChainMeter(const IrModule& ir) : ir_(ir) {}

  bool fits(const llvm::Function& program) {
    constexpr uint64_t kMostBytes = 512;
    constexpr uint32_t kMostFrames = 8;
    const Chain chain = measure(program);
    return chain.bytes <= kMostBytes && chain.frames <= kMostFrames;
  }

 private:
  struct Chain {
    uint64_t bytes = 0;
    uint32_t frames = 0;
  };

  Chain measure(const llvm::Function& function) {
    constexpr uint64_t kGranule = 32;
    if (const auto [known, is_new] = chains_.try_emplace(&function); !is_new) return known->second;
    Chain chain;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      for (const llvm::Value* operand : instruction.operand_values()) {
        const auto* callee = llvm::dyn_cast<llvm::Function>(operand);
        if (callee == nullptr || callee->isDeclaration()) continue;
        const Chain rest = measure(*callee);
        chain = {.bytes = std::max(chain.bytes, rest.bytes), .frames = std::max(chain.frames, rest.frames)};
      }
    }
    const auto size = ir_.stack_sizes.find(&function);
    chain.bytes += size == ir_.stack_sizes.end() ? kGranule : llvm::alignTo(size->second, kGranule);
    chain.frames += 1;
    return chains_[&function] = chain;
  }

  const IrModule& ir_;
  llvm::DenseMap<const llvm::Function*, Chain> chains_;
};

struct Escape {
  std::jmp_buf target{};
  std::string reason;
};

// LLVM would print a message of its own and abort. This is set before the constructors of its globals run.
[[gnu::constructor(101)]] void throw_when_llvm_lacks_memory() {
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
}

// LLVM ends the process if this returns, and cannot be unwound.
[[noreturn]] void handle_fatal_error(void* opaque, const char* reason, bool /*is_crash*/) {
  Escape& escape = *static_cast<Escape*>(opaque);
  escape.reason = reason;
  std::longjmp(escape.target, 1);
}

}  // namespace

void collect_errors(IrModule& ir) { ir.context->setDiagnosticHandlerCallBack(handle_diagnostic, &ir); }

Result<> survive_fatal_errors(const std::function<void()>& work) {
  const auto escape = std::make_unique<Escape>();
  const llvm::ScopedFatalErrorHandler handler(handle_fatal_error, escape.get());
  if (setjmp(escape->target) != 0) return failure("{}", escape->reason);
  work();
  return {};
}

Result<Object> generate_object(IrModule& ir) {
  // This makes LLVM report the stack of every function that has one.
  for (llvm::Function& function : *ir.module) function.addFnAttr("warn-stack-size", "0");

  const std::unique_ptr<llvm::TargetMachine> machine = create_machine();
  llvm::SmallString<0> elf;
  llvm::raw_svector_ostream stream(elf);
  ChoosyPassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  passes.run(*ir.module);
  if (!ir.error.empty()) return failure("{}", ir.error);

  Object object{.elf = std::string(elf)};
  ChainMeter meter(ir);
  for (uint32_t routine = 0; routine < ir.functions.size(); ++routine) {
    if (ir.source.routines[routine].hook && !meter.fits(*ir.functions[routine][0])) {
      object.over_stack_limit.push_back(routine);
    }
  }
  return object;
}

}  // namespace sonde::codegen

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>

#include <linux/bpf.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "codegen/ir_module.h"

namespace sonde::codegen {
namespace {

constexpr uint32_t kWordBits = 64;

// The verifier's log quotes the source line of an instruction, but gives its number only from
// Linux 6.9 on. So the text of line n says n.
std::string source_text(const mir::Module& module) {
  uint32_t last = 0;
  for (const mir::Routine& routine : module.routines) {
    for (const mir::Function& function : routine.functions) {
      for (const mir::Block& block : function.blocks) {
        for (const mir::Instruction& each : block.instructions) last = std::max(last, each.location);
      }
    }
  }
  std::string text;
  for (uint32_t line = 1; line <= std::min(last, kLastLine); ++line)
    text += "location " + std::to_string(line % kLastLine) + "\n";
  return text;
}

// The kernel refuses BTF with a function whose name is long or is no C identifier.
std::string identifier(llvm::StringRef name) {
  constexpr size_t kLongest = 100;
  std::string result = name.take_front(kLongest).str();
  std::ranges::replace_if(result, [](char c) { return !llvm::isAlnum(c); }, '_');
  return result.empty() || llvm::isDigit(result.front()) ? "_" + result : result;
}

class Describer {
 public:
  explicit Describer(IrModule& ir)
      : ir_(ir),
        builder_(*ir.module),
        file_(builder_.createFile("script", "/", std::nullopt, source_text(ir.source))),
        scope_(builder_.createCompileUnit(llvm::dwarf::DW_LANG_C, file_, "sonde", true, "", 0, "",
                                          llvm::DICompileUnit::LineTablesOnly, 0, false, false,
                                          llvm::DICompileUnit::DebugNameTableKind::None)),
        byte_(builder_.createBasicType("unsigned char", 8, llvm::dwarf::DW_ATE_unsigned)),
        int_(builder_.createBasicType("int", 32, llvm::dwarf::DW_ATE_signed)),
        word_(builder_.createBasicType("unsigned long", kWordBits, llvm::dwarf::DW_ATE_unsigned)) {}

  void describe() {
    ir_.module->addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    for (size_t i = 0; i < ir_.maps.size(); ++i) describe(*ir_.maps[i], map_type(ir_.definitions[i]));
    describe(*ir_.max_cpu_id, word_);
    if (ir_.scratch_mask != nullptr) describe(*ir_.scratch_mask, word_);
    for (llvm::GlobalVariable* global : ir_.globals) {
      describe(*global, array(byte_, global->getValueType()->getArrayNumElements()));
    }
    // The verifier checks a static function with the values that it is given, whatever its prototype.
    llvm::DISubroutineType* prototype = builder_.createSubroutineType(builder_.getOrCreateTypeArray({int_}));
    for (const auto& routine : ir_.functions) {
      for (llvm::Function* function : routine) describe(*function, prototype);
    }
    builder_.finalize();
  }

 private:
  void describe(llvm::GlobalVariable& global, llvm::DIType* type) {
    global.addDebugInfo(
        builder_.createGlobalVariableExpression(scope_, global.getName(), "", file_, 0, type, false));
  }

  void describe(llvm::Function& function, llvm::DISubroutineType* prototype) {
    function.setSubprogram(builder_.createFunction(
        file_, identifier(function.getName()), "", file_, 0, prototype, 0, llvm::DINode::FlagPrototyped,
        llvm::DISubprogram::toSPFlags(function.hasLocalLinkage(), true, true)));
  }

  llvm::DIType* array(llvm::DIType* element, uint64_t count) {
    llvm::Metadata* range = builder_.getOrCreateSubrange(0, static_cast<int64_t>(count));
    return builder_.createArrayType(count * element->getSizeInBits(), 0, element,
                                    builder_.getOrCreateArray(range));
  }

  // libbpf's convention: each attribute is a pointer, to the type itself or to an array of that many ints.
  llvm::DIType* map_type(const mir::MapDefinition& map) {
    const bool needs_types = map.type == BPF_MAP_TYPE_TASK_STORAGE;
    const std::vector<std::pair<const char*, llvm::DIType*>> attributes{
        {"type", array(int_, map.type)},
        {"max_entries", array(int_, map.max_entries)},
        {"map_flags", array(int_, map.flags)},
        {needs_types ? "key" : "key_size", needs_types ? int_ : array(int_, map.key_size)},
        {needs_types ? "value" : "value_size", array(needs_types ? byte_ : int_, map.value_size)},
    };
    std::vector<llvm::Metadata*> members;
    members.reserve(attributes.size());
    for (const auto& [name, type] : attributes) {
      members.push_back(builder_.createMemberType(file_, name, file_, 0, kWordBits, 0,
                                                  members.size() * kWordBits, llvm::DINode::FlagZero,
                                                  builder_.createPointerType(type, kWordBits)));
    }
    return builder_.createStructType(file_, "", file_, 0, members.size() * kWordBits, 0,
                                     llvm::DINode::FlagZero, nullptr, builder_.getOrCreateArray(members));
  }

  IrModule& ir_;
  llvm::DIBuilder builder_;
  llvm::DIFile* file_;
  llvm::DICompileUnit* scope_;
  llvm::DIType* byte_;
  llvm::DIType* int_;
  llvm::DIType* word_;
};

}  // namespace

void describe_for_btf(IrModule& ir) { Describer(ir).describe(); }

}  // namespace sonde::codegen

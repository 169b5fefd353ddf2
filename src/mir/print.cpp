#include "mir/print.h"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <array>
#include <cstddef>

namespace sonde::mir {
namespace {

constexpr std::array kOpNames{
    "constant", "argument", "context",  "cpu",        "add",       "sub",        "mul",     "div",    "rem",
    "and",      "or",       "xor",      "shl",        "shr",       "sar",        "eq",      "ne",     "lt",
    "le",       "select",   "extend",   "bswap",      "opaque",    "scalar",     "address", "map",    "load",
    "store",    "copy",     "zero",     "atomic_add", "atomic_or", "atomic_and", "cmpxchg", "helper", "call",
    "external", "loop",     "each_row", "jump",       "branch",    "return",
};
static_assert(kOpNames.size() == static_cast<size_t>(Op::kReturn) + 1);

std::string map_type_name(uint32_t type) {
  switch (type) {
    case BPF_MAP_TYPE_HASH:
      return "hash";
    case BPF_MAP_TYPE_ARRAY:
      return "array";
    case BPF_MAP_TYPE_PERF_EVENT_ARRAY:
      return "perf_event_array";
    case BPF_MAP_TYPE_PERCPU_HASH:
      return "percpu_hash";
    case BPF_MAP_TYPE_PERCPU_ARRAY:
      return "percpu_array";
    case BPF_MAP_TYPE_LRU_HASH:
      return "lru_hash";
    case BPF_MAP_TYPE_RINGBUF:
      return "ringbuf";
    case BPF_MAP_TYPE_TASK_STORAGE:
      return "task_storage";
    default:
      return fmt::format("type{}", type);
  }
}

class RoutinePrinter {
 public:
  RoutinePrinter(const Module& module, const Routine& routine, std::string& out)
      : module_(module), routine_(routine), out_(out) {}

  void print() {
    out_ += fmt::format("\n{}{} {}\n", routine_.sleepable ? "sleepable " : "",
                        routine_.hook ? "program" : "subroutine", routine_.functions.front().name);
    for (uint32_t id = 0; id < routine_.slots.size(); ++id) print_slot(id);
    for (const Function& function : routine_.functions) {
      if (&function != routine_.functions.data()) out_ += fmt::format("callback {}\n", function.name);
      print_blocks(function);
    }
  }

 private:
  void print_slot(uint32_t id) {
    const Slot& slot = routine_.slots[id];
    out_ +=
        fmt::format("  slot {}.{}: {} bytes, alive [{}, {}){}{}\n", slot.name, id, slot.size, slot.first,
                    slot.last, slot.needs_frame ? ", in the frame" : "", slot.is_tracked ? ", tracked" : "");
  }

  void print_blocks(const Function& function) {
    for (size_t index = 0; index < function.blocks.size(); ++index) {
      out_ += fmt::format(" {}:\n", label(function, index));
      for (const Instruction& instruction : function.blocks[index].instructions) {
        print_instruction(function, instruction);
      }
    }
  }

  void print_instruction(const Function& function, const Instruction& instruction) {
    out_ += "    ";
    if (instruction.result) out_ += fmt::format("%{} = ", instruction.result.id);
    out_ += kOpNames.at(static_cast<size_t>(instruction.op));
    if (instruction.is_signed) out_ += ".s";
    if (instruction.size != 0) out_ += fmt::format(".{}", instruction.size);
    if (const std::string text = subject(function, instruction); !text.empty()) out_ += " " + text;
    for (const Reg operand : instruction.operands) out_ += fmt::format(" %{}", operand.id);
    out_ += '\n';
  }

  // What an instruction works on, apart from its operands.
  [[nodiscard]] std::string subject(const Function& function, const Instruction& instruction) const {
    const uint64_t immediate = instruction.immediate;
    switch (instruction.op) {
      case Op::kConstant:
      case Op::kArgument:
        return fmt::format("{}", static_cast<int64_t>(immediate));
      case Op::kMap:
        return module_.maps[immediate].name;
      case Op::kCopy:
        return place(instruction.address) + " " + place(instruction.source);
      case Op::kHelper:
        return std::string(helper_name(immediate));
      case Op::kCall:
        return module_.routines[immediate].functions.front().name;
      case Op::kExternal:
        return module_.externals[immediate].name;
      case Op::kLoop:
      case Op::kEachRow:
        return routine_.functions[immediate].name;
      case Op::kJump:
        return label(function, immediate);
      case Op::kBranch:
        return fmt::format("{} else {} on", label(function, immediate),
                           label(function, instruction.otherwise));
      default:
        return has_address(instruction.op) ? place(instruction.address) : "";
    }
  }

  [[nodiscard]] std::string place(const Address& address) const {
    const std::string offset = address.offset == 0 ? "" : fmt::format("{:+}", address.offset);
    if (address.base == Address::Base::kSlot) {
      return fmt::format("[{}.{}{}]", routine_.slots[address.id].name, address.id, offset);
    }
    if (address.base == Address::Base::kGlobal) {
      return fmt::format("[{}{}]", module_.globals[address.id].name, offset);
    }
    return fmt::format("[%{}{}]", address.id, offset);
  }

  static std::string label(const Function& function, size_t block) {
    return fmt::format("{}.{}", function.blocks[block].name, block);
  }

  const Module& module_;
  const Routine& routine_;
  std::string& out_;
};

}  // namespace

std::string print(const Module& module) {
  std::string out;
  for (const MapDefinition& map : module.maps) out += fmt::format("map {}: {}\n", map.name, describe(map));
  for (const Global& global : module.globals) {
    out += fmt::format("global {}: {} bytes in {}\n", global.name, global.size, global.section);
  }
  for (const External& external : module.externals) out += fmt::format("external {}\n", external.name);
  for (const Routine& routine : module.routines) RoutinePrinter(module, routine, out).print();
  return out;
}

std::string_view helper_name(uint64_t id) {
#define SONDE_HELPER_NAME(name) #name
  static constexpr std::array kNames{__BPF_FUNC_MAPPER(SONDE_HELPER_NAME)};
#undef SONDE_HELPER_NAME
  return id < kNames.size() ? kNames.at(id) : "helper";
}

std::string describe(const MapDefinition& map) {
  return fmt::format("{}(key={}, value={}, entries={}{})", map_type_name(map.type), map.key_size,
                     map.value_size, map.max_entries,
                     map.flags == 0 ? "" : fmt::format(", flags={:#x}", map.flags));
}

}  // namespace sonde::mir

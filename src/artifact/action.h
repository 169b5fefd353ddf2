#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "artifact/layout.h"

namespace sonde::artifact {

// What the runtime does for one kind of record in the ring.
struct Action {
  enum class Kind : uint8_t {
    kPrintf,  // this and the next four: `format` with the arguments
    kErrorf,
    kWarnf,
    kCat,
    kSystem,
    kPrint,     // one argument
    kTime,      // `format` for strftime; no arguments
    kJoin,      // `format` is the separator; the record holds strings, each with its NUL, up to its end
    kExit,      // only wakes the reader: the truth is in abi::State
    kUnwatch,   // (u64 address)
    kPrintMap,  // (u64 generation, u64 top, u64 divisor); a top or divisor of zero is none
    kClearMap,  // (u64 generation): that generation has just ended
    kZeroMap,   // as kClearMap; the runtime then adds its keys, with zero values, to the new one
    // Where begin or end goes on to use a map after print(), the program sends the rows itself:
    kMapRow,       // a key and a value of tables[table], as they lie in the BPF map
    kPrintRows,    // as kPrintMap, for the rows sent since the last one
    kStackSample,  // abi::StackSample; `arguments` has the most frames as its count, and `marks_cut`
    kPacket,       // not in the ring but in abi::kPackets; `format` is the pcap file
    kZeroedRows,   // (u64 generation): the program has zeroed that generation's rows where they are
    kMemory,       // abi::MemoryPiece
    kPythonCode,   // abi::PythonCode
  };

  Kind kind = Kind::kPrintf;
  std::string format;
  Layout arguments;  // a tuple
  uint32_t map = 0;
  uint32_t table = 0;
  bool cleared_next = false;  // kPrintMap: this probe may go on to clear or zero the map
  bool after_print = false;   // kClearMap, kZeroMap: this probe may have printed the map before
  uint32_t location = 0;
  // kSystem: the positions of the arguments that can only be the script's own literals or parameters.
  std::vector<uint32_t> own_arguments;
  // kErrorf, kWarnf: the locations of the macro calls that lead to it, innermost first.
  std::vector<uint32_t> expansions;
};

struct ActionTraits {
  Action::Kind kind = Action::Kind::kPrintf;
  bool has_printf_format = false;
  bool is_on_map = false;         // Action::map is set
  bool is_urgent = false;         // its record may use the ring's reserve, and wakes the reader at once
  bool affects_maps = false;      // if begin sends it, it must be handled before any other probe runs
  bool describes_stacks = false;  // values in maps and in later records may refer to it
};

std::span<const ActionTraits> action_kinds();  // by number
inline const ActionTraits& traits(Action::Kind kind) { return action_kinds()[static_cast<size_t>(kind)]; }

}  // namespace sonde::artifact

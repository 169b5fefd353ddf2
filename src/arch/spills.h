#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace sonde::arch {

// Where the first instructions of a 64-bit function put what it was called with. Unoptimised code describes
// only the places that its parameters have after that.
struct Spills {
  // A value in terms of the function's entry: a register plus a number, or what memory held there.
  struct Source {
    uint32_t offset = 0;  // of the register in struct pt_regs
    int64_t addend = 0;
    bool is_loaded = false;
    uint32_t size = sizeof(uint64_t);  // how many of its low bytes are meant
  };

  uint64_t length = 0;                   // of the instructions that were followed
  std::map<uint32_t, Source> registers;  // after them, as far as they are known
  // What was first written to each place of the stack, by its distance from the stack pointer of the entry.
  std::map<int64_t, Source> slots;
};

// It stops before the first instruction that does more than move values.
Spills trace_spills(std::string_view code);

// The length of the instructions with which a Go function tests whether its stack must grow, or 0. They run
// again when it has.
uint32_t go_stack_check_size(std::string_view code);

}  // namespace sonde::arch

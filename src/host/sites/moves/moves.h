#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "arch/prologue.h"
#include "host/sites/user_code.h"

// A uprobe costs ten times less on an instruction that the kernel emulates than on one that it steps. This
// finds the first such instruction after a probe's own, and proves that a probe there runs exactly as often
// and can read the same.
namespace sonde::sites {

// Go's runtime moves stacks and runs entries again, and 32-bit code has other instructions.
inline bool allows_moves(const host::Binary& binary) { return !binary.is_go && !binary.is_32_bit; }

// Whether a USDT probe's nop is followed by one that may need no trap.
bool is_before_long_nop(const host::Binary& binary, uint64_t marker);

// All the probes on one instruction.
struct MoveRequest {
  uint64_t file_offset = 0;
  artifact::Movable needs;
  uint64_t room = 0;  // how far they can go without passing another probe
};

struct Move {
  uint32_t distance = 0;
  arch::Prologue skipped;
  std::string_view why_not;  // empty if it moves, or is cheap already
};

// One answer for each request.
std::vector<Move> plan_moves(const NamedBinary& file, std::span<const MoveRequest> requests,
                             const Environment& env);

}  // namespace sonde::sites

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>
#include "arch/arch.h"
#include "symbols/memory_copy.h"

struct Dwarf_Frame_s;

namespace sonde::symbols {

// By their DWARF numbers.
using Registers = std::array<uint64_t, arch::kDwarfRegisters>;

// How to get from the registers at one instruction to those of its caller.
class FrameRules {
 public:
  // Nothing if `frame` is null or cannot be understood.
  static std::optional<FrameRules> of(Dwarf_Frame_s* frame);
  // Where a function has put nothing on the stack, as at its first instruction.
  static FrameRules without_frame();
  // Where a signal handler returns to.
  static FrameRules of_signal_return();

  // Nothing where the copy of the stack ends. The outermost frame's caller has the address 0.
  [[nodiscard]] std::optional<Registers> caller(const Registers& registers, const MemoryCopy& stack) const;
  // If so, the caller was interrupted: its address is not one that a call returns to.
  [[nodiscard]] bool is_signal_frame() const { return is_signal_frame_; }

  struct Operation {
    uint8_t code;
    uint64_t first;
    uint64_t second;
  };
  using Expression = std::vector<Operation>;

 private:
  struct Saved {
    int number;
    Expression place;
  };

  Expression frame_address_;
  std::vector<Saved> saved_;
  bool is_signal_frame_ = false;
  bool has_caller_ = true;
};

}  // namespace sonde::symbols

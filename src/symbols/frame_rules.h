#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>
#include "arch/arch.h"

struct Dwarf_Frame_s;

namespace sonde::symbols {

// By their DWARF numbers.
using Registers = std::array<uint64_t, arch::kDwarfRegisters>;

// A copy of the top of a stack.
struct StackCopy {
  uint64_t start = 0;
  std::string_view bytes;

  [[nodiscard]] std::optional<uint64_t> read(uint64_t address) const;
};

// How to get from the registers at one instruction to those of its caller.
class FrameRules {
 public:
  // Nothing if `frame` is null or cannot be understood.
  static std::optional<FrameRules> of(Dwarf_Frame_s* frame);
  // Where a function has put nothing on the stack, as at its first instruction.
  static FrameRules without_frame();

  // Nothing in the outermost frame, and where the copy of the stack ends.
  [[nodiscard]] std::optional<Registers> caller(const Registers& registers, const StackCopy& stack) const;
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
};

}  // namespace sonde::symbols

#pragma once

#include <cstdint>

#include "arch/arch.h"

namespace sonde::arch {

// Whether a jump is taken and where it goes, in terms of the registers just before it.
struct Jump {
  static constexpr uint32_t kAlways = ~0U;
  static constexpr uint8_t kNoRegister = kRegisterWords;

  // Gather the kConditionBits of the flags into a number n. The jump is taken if bit n of this is set.
  uint32_t taken_when = kAlways;
  // It goes to base + index * scale + displacement, or to the address that is stored there.
  uint8_t base = kNoRegister;  // a word of struct pt_regs, as `index` is
  uint8_t index = kNoRegister;
  uint8_t scale = 0;
  bool is_through_memory = false;
  int32_t displacement = 0;
};

}  // namespace sonde::arch

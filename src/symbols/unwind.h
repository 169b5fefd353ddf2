#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "artifact/abi.h"
#include "symbols/frame_rules.h"

// Unwinds a copy of a stack, to the same words as the walk in lower/stacks would have given.
namespace sonde::symbols {

struct CodeAt {
  const FrameRules* rules = nullptr;  // without them, the frame pointer is followed
  uint32_t python_flags = 0;          // those of an abi::UnwindRule
};

struct StackCopy {
  abi::StackSample sample{};
  MemoryCopy memory;
  std::vector<uint64_t> python;  // the words that follow the sample
};

// At most `max_frames` words, as unwind_abi.h describes them. `code_at` takes a run-time address.
std::vector<uint64_t> unwind_stack(const StackCopy& copy, size_t max_frames,
                                   const std::function<CodeAt(uint64_t address)>& code_at);

}  // namespace sonde::symbols

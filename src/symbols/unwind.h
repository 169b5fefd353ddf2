#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "artifact/abi.h"
#include "symbols/frame_rules.h"

namespace sonde::symbols {

// The rules for a run-time address, or null: the frame pointer is followed then.
using RuleFinder = std::function<const FrameRules*(uint64_t address)>;

std::vector<uint64_t> unwind_stack(const abi::StackSample& sample, std::string_view stack, size_t max_frames,
                                   const RuleFinder& rules_at);

}  // namespace sonde::symbols

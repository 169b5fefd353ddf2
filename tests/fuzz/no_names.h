#pragma once

#include "output/data/names.h"

namespace sonde::fuzz {

class NoNames : public output::Names {
 public:
  output::Symbol kernel_symbol(uint64_t /*address*/) override { return {}; }
  output::Symbol user_symbol(const abi::Image& /*image*/, uint64_t /*address*/, bool /*is_caller*/) override {
    return {};
  }
  const output::UnwoundStack* unwound_stack(uint64_t /*id*/) override { return nullptr; }
  std::string event_format(std::string_view /*subsystem*/, std::string_view /*event*/) override { return {}; }
  std::optional<int64_t> kernel_enumerator(std::string_view name) override { return 2 - std::ssize(name); }
};

}  // namespace sonde::fuzz

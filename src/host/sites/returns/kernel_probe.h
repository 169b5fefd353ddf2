#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "host/sites/returns/code.h"

// The kernel's return probe replaces the return address, and keeps the true ones of a thread in a list that
// must follow its stack. So it kills a program that unwinds through the call, reads that address, or runs on
// another stack meanwhile. This file proves, where it can, that none of these happens.
namespace sonde::sites {

class KernelProbeSafety {
 public:
  // `is_kernel_sound` is false where the kernel's return probe has a fault of its own.
  KernelProbeSafety(Code& code, bool is_kernel_sound);

  // False if the binary does something that can harm a call of any function.
  [[nodiscard]] bool allows_any() const { return !is_ruled_out_; }
  // `name` is the function's, if known.
  bool is_safe(uint64_t function, std::string_view name = {});
  // For a tail call to a function of another binary.
  [[nodiscard]] bool is_safe_import(std::string_view name) const;

 private:
  [[nodiscard]] bool uses(std::span<const std::string_view> functions) const;
  [[nodiscard]] bool is_known_function(uint64_t function, std::string_view name) const;
  bool is_self_contained(uint64_t function);
  bool may_touch_return_address(uint64_t function);
  bool is_plain_program();
  bool switches_stacks();

  Code& code_;
  bool is_ruled_out_;
  std::optional<bool> is_plain_;
  std::map<uint64_t, bool> verdicts_;
};

}  // namespace sonde::sites

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cli/arguments.h"

namespace sonde::cli {

// One flag of the command line. The parser, --help and the suggestions all read the same table.
struct Flag {
  enum class Group : uint8_t { kScript, kTarget, kOutput, kService, kOther, kTroubleshooting };

  char letter = 0;
  std::string_view name;
  std::string_view value;  // what it takes, for --help; empty if it takes nothing
  Group group = Group::kOther;
  bool for_runner = false;  // sonde-run has it too
  std::string_view help;
  Result<> (*apply)(Arguments& arguments, const std::string& value) = nullptr;

  [[nodiscard]] bool belongs_to(Tool tool) const { return tool == Tool::kSonde || for_runner; }
};

std::span<const Flag> all_flags();

}  // namespace sonde::cli

// Uprobes stay at their sites here. Each instruction is said to be cheap already, so none is looked at.
#include "arch/prologue.h"

namespace sonde::arch {

constexpr std::string_view kBranchCheckFunction;

ProbeCost probe_cost(std::string_view /*code*/, uint64_t /*file_offset*/) { return ProbeCost::kEmulated; }

bool gets_caller_in_stack(std::string_view /*code*/, bool /*kernel_checks_branches*/) { return false; }

bool has_shadow_stacks() { return false; }

Prologue::Prologue() {
  for (uint8_t word = 0; word < kRegisterWords; ++word) now_.at(word) = Value{.word = word};
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): another architecture's needs the object
std::optional<Prologue::Step> Prologue::step(std::string_view /*code*/, uint64_t /*address*/) {
  return std::nullopt;
}

std::optional<Prologue::Value> Prologue::first_value(uint8_t word) const { return now_.at(word); }

std::vector<PossibleReference> possible_references(std::string_view /*code*/, uint64_t /*address*/,
                                                   uint64_t /*first*/, const std::vector<uint8_t>& /*marks*/,
                                                   bool /*is_relocated*/) {
  return {};
}

}  // namespace sonde::arch

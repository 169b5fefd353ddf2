#include "host/sites/moves/moves.h"

#include <algorithm>
#include <optional>

#include "host/kernel/uprobe_abilities.h"
#include "host/sites/moves/side_entries.h"

namespace sonde::sites {
namespace {

using arch::ProbeCost;

constexpr uint32_t kFarthest = 64;

class Planner {
 public:
  Planner(const host::Binary& binary, host::Host& host) : binary_(binary), host_(host) {}

  // Looks only at the instructions that are to be skipped, and not at what else may lead to them.
  [[nodiscard]] Move plan(uint64_t entry, const MoveRequest& request) const {
    const ProbeCost first = cost_at(entry);
    if (first == ProbeCost::kNoTrap) return {};
    Move move;
    do {
      const uint64_t at = entry + move.distance;
      const std::optional<arch::Prologue::Step> step =
          may_skip(at) ? move.skipped.step(code_at(at), at) : std::nullopt;
      if (!step || (step->reads && !is_loaded(*step->reads)) || move.distance + step->size > kFarthest)
        return stay(first, "an instruction that may fault, write or return comes before any cheap one");
      move.distance += step->size;
    } while (first == ProbeCost::kStepped && cost_at(entry + move.distance) == ProbeCost::kStepped);
    const uint64_t site = entry + move.distance;
    if (cost_at(site) <= first) return {};
    const std::string_view obstacle = obstacle_to(move, entry, request);
    return obstacle.empty() ? move : stay(first, obstacle);
  }

 private:
  static Move stay(ProbeCost cost, std::string_view why) {
    return {.why_not = cost == ProbeCost::kStepped ? why : ""};
  }

  // An emulated instruction is worth leaving only for one that needs no trap. Most probes end here, without
  // the disassembler.
  [[nodiscard]] bool may_skip(uint64_t address) const {
    return cost_at(address) == ProbeCost::kStepped || cost_at(address + 1) == ProbeCost::kNoTrap;
  }

  [[nodiscard]] std::string_view obstacle_to(const Move& move, uint64_t entry,
                                             const MoveRequest& request) const {
    const uint64_t site = entry + move.distance;
    if (move.distance > request.room) return "another probe is in the way";
    if (cost_at(site) == ProbeCost::kEmulatedCall && !kernel_.emulates_calls_safely)
      return "this kernel would run the call after it wrongly under a shadow stack";
    // The kernel takes no probes with different semaphores on one instruction, whoever adds them.
    const auto marker = std::ranges::find(binary_.markers, site, &host::Binary::Marker::address);
    if (marker != binary_.markers.end() && marker->semaphore != 0) return "a USDT probe is in the way";
    for (uint8_t word = 0; word < arch::kRegisterWords; ++word) {
      const std::optional<arch::Prologue::Value> value = move.skipped.first_value(word);
      const bool is_in_place = value == arch::Prologue::Value{.word = word};
      if ((request.needs.restores(word) && !value) || (request.needs.wants_in_place(word) && !is_in_place))
        return "a register that it needs changes before any cheap instruction";
    }
    return request.needs.walks_frames && !gives_same_frames(move, entry) ? "ustack would have other frames"
                                                                         : "";
  }

  [[nodiscard]] bool gives_same_frames(const Move& move, uint64_t entry) const {
    constexpr uint8_t kStackWord = arch::kStackPointer / sizeof(uint64_t);
    const bool has_same_top =
        move.skipped.first_value(kStackWord) == arch::Prologue::Value{.word = kStackWord};
    const auto does_if = [&](bool checks_branches) {
      const bool gets_caller = arch::gets_caller_in_stack(code_at(entry), checks_branches);
      return gets_caller == arch::gets_caller_in_stack(code_at(entry + move.distance), checks_branches) &&
             (!gets_caller || has_same_top);
    };
    if (does_if(false) == does_if(true)) return does_if(false);
    return host_.kernel_btf() && does_if(host_.has_kfunc(arch::kBranchCheckFunction));
  }

  [[nodiscard]] ProbeCost cost_at(uint64_t address) const {
    const ProbeCost cost = arch::probe_cost(code_at(address), binary_.file_offset(address).value_or(0));
    return cost == ProbeCost::kNoTrap && !kernel_.rewrites_long_nops ? ProbeCost::kStepped : cost;
  }

  [[nodiscard]] std::string_view code_at(uint64_t address) const {
    return binary_.bytes(address, arch::kLongestInstruction);
  }

  // Memory is mapped in whole pages, so the rest of an aligned word is there too.
  [[nodiscard]] bool is_loaded(uint64_t address) const {
    return address % arch::kSmallestPage + sizeof(uint64_t) <= arch::kSmallestPage &&
           std::ranges::any_of(binary_.segments, [&](const host::Binary::Segment& segment) {
             return address - segment.address < segment.memory_size;
           });
  }

  const host::Binary& binary_;
  host::Host& host_;
  host::UprobeAbilities kernel_ = host::uprobe_abilities();
};

std::optional<uint64_t> address_of_code(const host::Binary& binary, uint64_t file_offset) {
  for (const host::Binary::Segment& segment : binary.segments) {
    if (segment.is_code && file_offset - segment.file_offset < segment.file_size)
      return file_offset - segment.file_offset + segment.address;
  }
  return std::nullopt;
}

}  // namespace

bool is_before_long_nop(const host::Binary& binary, uint64_t marker) {
  return arch::probe_cost(binary.bytes(marker + 1, arch::kLongestInstruction),
                          binary.file_offset(marker + 1).value_or(0)) == ProbeCost::kNoTrap;
}

std::vector<Move> plan_moves(const NamedBinary& file, std::span<const MoveRequest> requests,
                             const Environment& env) {
  std::vector<Move> moves(requests.size());
  const Planner planner(*file.binary, env.host);
  std::vector<Stretch> stretches;
  std::vector<Move*> owners;
  for (size_t i = 0; i < requests.size(); ++i) {
    const std::optional<uint64_t> entry = address_of_code(*file.binary, requests[i].file_offset);
    if (entry) moves[i] = planner.plan(*entry, requests[i]);
    if (!entry || moves[i].distance == 0) continue;
    stretches.push_back({.first = *entry, .last = *entry + moves[i].distance});
    owners.push_back(&moves[i]);
  }
  const std::vector<bool> entered = may_be_entered_from_the_side(file, stretches, env);
  for (size_t i = 0; i < stretches.size(); ++i) {
    if (entered[i]) *owners[i] = {.why_not = "other code may jump in before the next cheap instruction"};
  }
  return moves;
}

}  // namespace sonde::sites

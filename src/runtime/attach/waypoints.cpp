#include "runtime/attach/waypoints.h"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <utility>

#include "artifact/abi.h"

namespace sonde::runtime {
namespace {

using abi::WaypointCookie;
using artifact::Waypoint;
using Kind = Waypoint::Kind;

struct WaypointUse {
  uint32_t site = 0;
  const Waypoint* waypoint = nullptr;

  [[nodiscard]] Kind kind() const { return waypoint->kind; }
  [[nodiscard]] bool is_jump() const { return waypoint->is_jump(); }
};

// The waypoints of one instruction that are about the same frame share a value of this.
Kind moment_of(Kind kind) {
  return kind == Kind::kKernelReturn || kind == Kind::kAfterCall ? kind : Kind::kEntry;
}

uint64_t move_in_cookie(const artifact::Move& move, bool uses_waypoints) {
  return (move.distance | uint64_t{move.row} << 8) << abi::move_shift(uses_waypoints);
}

uint64_t cookie_of(const WaypointUse& use, uint32_t site, bool is_first, bool is_last) {
  const arch::Jump jump = use.is_jump() ? use.waypoint->jump : arch::Jump{.base = 0, .index = 0};
  WaypointCookie cookie{.flags = std::to_underlying(use.kind()),
                        .base = jump.base,
                        .index = jump.index,
                        .scale = jump.scale,
                        .number = use.is_jump() ? jump.taken_when : site};
  if (use.kind() == Kind::kComputedJump) cookie.number = jump.displacement;
  if (is_first) cookie.flags |= WaypointCookie::kIsFirst;
  if (is_last) cookie.flags |= WaypointCookie::kIsLast;
  if (jump.is_through_memory) cookie.flags |= WaypointCookie::kIsThroughMemory;
  return std::bit_cast<uint64_t>(cookie) | move_in_cookie(use.waypoint->move, true);
}

// Puts the uses of one instruction into the order to run in. A jump is noted once, whoever takes it. A return
// ends one call in each run.
void arrange(std::vector<WaypointUse>& uses) {
  std::ranges::sort(uses, {}, [](const WaypointUse& use) { return std::pair(use.kind(), use.site); });
  const auto repeats_jump = [](const WaypointUse& a, const WaypointUse& b) {
    return a.is_jump() && a.kind() == b.kind();
  };
  uses.erase(std::ranges::unique(uses, repeats_jump).begin(), uses.end());
  const WaypointUse spare =
      std::ranges::max(uses, {}, [](const WaypointUse& use) { return use.waypoint->spare_runs; });
  uses.insert(uses.end(), spare.waypoint->spare_runs, spare);
  if (uses.front().kind() != Kind::kEntry && uses.size() > abi::kMostCallsInFrame)
    uses.resize(abi::kMostCallsInFrame);
}

}  // namespace

std::vector<Breakpoint> breakpoints_of(const artifact::Program& program, const artifact::Artifact& artifact) {
  std::vector<Breakpoint> breakpoints;
  std::map<std::tuple<std::string_view, Kind, uint64_t>, std::vector<WaypointUse>> instructions;
  for (const uint32_t index : program.sites) {
    const artifact::Site& site = artifact.sites[index];
    if (!program.uses_waypoints) {
      const bool is_return = traits(program.hook).is_return;
      breakpoints.push_back(
          {index, site.target, site.file_offset + site.move.distance, site.semaphore_offset, is_return,
           site.stands_for.value_or(index) | (is_return ? 0 : move_in_cookie(site.move, false))});
    }
    for (const Waypoint& waypoint : site.waypoints) {
      instructions[{site.target, moment_of(waypoint.kind), waypoint.file_offset + waypoint.move.distance}]
          .push_back({index, &waypoint});
    }
  }
  for (auto& [place, uses] : instructions) {
    const auto& [path, moment, offset] = place;
    arrange(uses);
    // What is attached last runs first.
    for (size_t i = uses.size(); i-- > 0;) {
      const bool is_last = i + 1 == uses.size() || uses[i + 1].is_jump();
      breakpoints.push_back(
          {.site = uses[i].site,
           .path = path,
           .file_offset = offset,
           .is_return = moment == Kind::kKernelReturn,
           .cookie = cookie_of(uses[i], artifact.sites[uses[i].site].stands_for.value_or(uses[i].site),
                               i == 0, is_last)});
    }
  }
  return breakpoints;
}

}  // namespace sonde::runtime

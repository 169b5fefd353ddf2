#include <linux/hw_breakpoint.h>

#include "arch/arch.h"
#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

Outcome<uint32_t> parse_access(const std::string& mode) {
  if (mode == "w") return HW_BREAKPOINT_W;
  if (mode == "rw" || mode == "wr") return HW_BREAKPOINT_RW;
  if (mode == "x") return HW_BREAKPOINT_X;
  if (mode == "r" && arch::kCanWatchReadsAlone) return HW_BREAKPOINT_R;
  if (mode == "r") return malformed("these processors cannot watch for reads alone", "use the mode rw");
  return malformed(fmt::format("'{}' is not a watchpoint mode", mode), "the modes are w, rw and x");
}

Outcome<Matches> match_watchpoint(std::span<const std::string> parts, const Environment& env) {
  const uint64_t address = TRY(parse_count(parts[0], "address"));
  const uint64_t length = TRY(parse_count(parts[1], "length"));
  const uint32_t access = TRY(parse_access(parts[2]));
  if (length != 1 && length != 2 && length != 4 && length != 8) {
    return malformed(fmt::format("a watchpoint cannot be {} bytes long", length),
                     "the lengths are 1, 2, 4 and 8");
  }
  if (access != HW_BREAKPOINT_X && address % length != 0) {
    return malformed(fmt::format("the address {:#x} is not a multiple of the length", address),
                     fmt::format("watch {:#x}, or fewer bytes", address - (address % length)));
  }
  TRY(env.require(host::Feature::kWatchpoints));
  return Matches{{.hook = artifact::Hook::kWatchpoint,
                  .site = {.name = fmt::format("watchpoint:{}", join_parts(parts)),
                           .address = address,
                           .watch_access = access,
                           // The kernel takes no other length for an instruction.
                           .watch_length = static_cast<uint32_t>(access == HW_BREAKPOINT_X ? sizeof(uint64_t)
                                                                                           : length)}}};
}

}  // namespace

const Family kWatchpoint{.name = "watchpoint",
                         .aliases = "w",
                         .summary = "When memory at an address is read, written or run.",
                         .usage = "watchpoint:ADDRESS:LENGTH:MODE, such as watchpoint:0x10000000:8:w",
                         .min_parts = 3,
                         .max_parts = 3,
                         .match = match_watchpoint};

}  // namespace sonde::sites

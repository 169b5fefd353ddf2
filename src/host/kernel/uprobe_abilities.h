#pragma once

namespace sonde::host {

// What decides, besides the instruction, where a uprobe is cheap and safe.
struct UprobeAbilities {
  bool rewrites_long_nops = false;  // into calls, which need no trap
  bool emulates_calls_safely = false;
};

UprobeAbilities uprobe_abilities();

}  // namespace sonde::host

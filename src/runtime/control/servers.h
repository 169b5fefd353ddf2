#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/options.h"
#include "base/result.h"
#include "runtime/control/controls.h"

namespace sonde::runtime {

// Servers are served this often even without news, so that they can drop the clients that stall.
inline constexpr uint64_t kServingPeriod = 250 * kMillisecond;

// The control socket or the metrics port. It closes when the last copy of `serve` goes.
struct Server {
  int fd = -1;
  std::function<void()> serve;
  std::string greeting;  // for the user, once it serves
};

// Those that the options ask for.
Result<std::vector<Server>> open_servers(const Options& options, Controls& controls);

}  // namespace sonde::runtime

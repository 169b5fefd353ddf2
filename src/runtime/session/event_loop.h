#pragma once

#include <cstdint>
#include <span>

#include "runtime/control/servers.h"
#include "runtime/session/session.h"

namespace sonde::runtime {

enum class Ending : uint8_t { kAsked, kProcessEnded, kOutputGone };

// Serves the trace until it is time to end it. `ring` is the descriptor of the ring buffer.
Result<Ending> run_event_loop(const RunContext& context, Session& session, int ring,
                              std::span<const Server> servers);

}  // namespace sonde::runtime

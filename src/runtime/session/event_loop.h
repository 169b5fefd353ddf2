#pragma once

#include <span>
#include <vector>

#include "output/sinks/writer.h"
#include "runtime/control/servers.h"
#include "runtime/session/session.h"
#include "symbols/symbolizer.h"

namespace sonde::runtime {

// All that can have news while a trace runs.
struct EventSources {
  int ring = -1;
  int signals = -1;
  int process = -1;  // of -c or -p, or -1
  std::span<const Server> servers;
  symbols::Symbolizer& symbolizer;
  output::Writer& out;
};

enum class Ending : uint8_t { kAsked, kProcessEnded, kOutputGone };

// Serves the trace until it is time to end it.
Result<Ending> run_event_loop(Session& session, const Options& options, const EventSources& sources,
                              output::Sink& sink);

}  // namespace sonde::runtime

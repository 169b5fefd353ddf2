#pragma once

#include <functional>

#include "artifact/artifact.h"
#include "base/options.h"
#include "host/host.h"
#include "output/sinks/sink.h"
#include "runtime/collect/machine_names.h"
#include "runtime/console.h"
#include "runtime/interrupts.h"
#include "runtime/process/child.h"

namespace sonde::runtime {

// All that the caller hands to a run. It must outlive the run: see cli/run.cpp.
struct RunContext {
  const artifact::Artifact& artifact;
  const Options& options;
  host::Host& host;

  output::Sink& sink;
  MachineNames& names;        // the ones that `sink` was made with
  const output::Writer& out;  // where `sink` writes; the run ends when nobody reads it any more
  Console& console;

  Interrupts& interrupts;
  Child* child = nullptr;          // of -c, still held; the run releases it, and ends it
  int process = -1;                // a pidfd of the process of -c or -p; the run ends when that does
  bool may_leave_process = false;  // to detach the probes, and end a moment after the caller

  std::function<void()> on_ready = [] {};     // begin has run, and the probes are live or paused
  std::function<void()> on_stopping = [] {};  // tracing is over, and the results are yet to be printed
};

}  // namespace sonde::runtime

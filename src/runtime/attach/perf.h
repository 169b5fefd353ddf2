#pragma once

#include <sys/types.h>

#include <string>

#include "artifact/probe.h"
#include "base/fd.h"
#include "base/result.h"
#include "host/host.h"

// The perf events that programs are attached to or read. Errors give only the cause.
namespace sonde::runtime {

// Whose activity an event sees: one CPU's, or one process's.
struct PerfScope {
  pid_t pid = -1;
  int cpu = -1;
};

// The event behind a site. It is disabled, which matters only to those that count or sample.
Result<Fd> open_site_event(artifact::Hook hook, const artifact::Site& site, PerfScope scope,
                           host::Host& host);

// Returns the link, or -1 with errno set.
int link_to_event(int program, const Fd& event, uint64_t cookie);

// Samples a second, for each event. The kernel lowers it by itself when samples take too long.
uint64_t highest_sample_rate();

// See abi::kReadsCounterTimes.
bool can_read_counter_times();
Result<Fd> open_packet_event(int cpu);

Error refusal_of_instruction();

// Says what an errno from attaching a site means.
Error explain_attach_error(int code, artifact::Hook hook, const artifact::Site& site, host::Host& host);

}  // namespace sonde::runtime

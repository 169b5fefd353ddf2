#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"
#include "host/kernel/cpus.h"

struct perf_event_attr;

namespace sonde::host {

// An event that the kernel names alike on every machine.
struct GenericEvent {
  std::string name;
  std::string alias;
  uint32_t type = 0;  // PERF_TYPE_SOFTWARE, PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE
  uint64_t config = 0;
  uint64_t default_period = 0;
};

std::span<const GenericEvent> generic_events();
const GenericEvent* find_generic_event(std::string_view name);  // by name or alias

// Sets `size`, `type`, `config*` and `exclude_*` of a zeroed `attr` for a generic ("cycles"), cache
// ("L1-dcache-load-misses"), raw ("r01c2") or libpfm4 ("INST_RETIRED.ANY_P") event. A suffix ":u" or
// ":k" counts user or kernel mode alone, and libpfm4's own modifiers may stand anywhere in its names. The
// error's code is ENOENT when there is no such name.
Result<> encode_perf_event(std::string_view name, perf_event_attr& attr);

// See partial_pmu().
std::optional<PartialPmu> partial_pmu_of(std::string_view event);

// Of one process, or of all with -1, and likewise of one CPU or all. It joins the group of `leader`, if
// that is given. On failure errno says why.
Fd open_perf_event(perf_event_attr attr, int pid, int cpu, int leader = -1);

// Tries to count the event. See Host::check_counter.
Result<> try_perf_event(std::string_view name);

}  // namespace sonde::host

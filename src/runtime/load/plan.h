#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "artifact/artifact.h"
#include "base/options.h"
#include "host/host.h"

namespace sonde::runtime {

// How a program is loaded and attached in this run.
enum class Use : uint8_t { kUnused, kSingleLinks, kMultiLink };

// The Use of each of the artifact's programs.
std::vector<Use> plan_programs(const artifact::Artifact& artifact, const Options& options, host::Host& host);

// Fails, naming the kernel option, if this kernel lacks the hook.
Result<> require_hook(artifact::Hook hook, host::Host& host);

// Whether the runtime runs such programs itself, so that nothing is attached.
inline bool is_run_directly(artifact::Hook hook) { return traits(hook).is(artifact::Mechanism::kRuntime); }

// How many CPUs get scratch frames of their own: a power of two that tells those that are online apart, with
// room for a few more.
uint64_t scratch_rows(std::span<const int> online_cpus, uint32_t possible_cpus);

// The bytes of the event ring.
uint64_t ring_size(const artifact::Artifact& artifact, uint64_t online_cpus);

}  // namespace sonde::runtime

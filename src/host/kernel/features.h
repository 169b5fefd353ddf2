#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/hooks.h"
#include "base/fd.h"
#include "base/result.h"

namespace sonde::host {

class Host;

using artifact::Feature;

// The comma-separated value of --no-feature.
Result<std::vector<Feature>> parse_disabled_features(std::string_view list);

// Asks the running kernel, each time anew. `host` gives its BTF and tracefs.
Result<> probe_feature(Feature feature, Host& host);

// A program of a BPF_PROG_TYPE_* that does nothing. On failure errno says why.
Fd load_idle_program(uint32_t type, uint32_t attach_type, uint32_t btf_id = 0);

// Whether a kprobe's program may call that BPF_FUNC_*. True if the kernel will not say.
bool has_helper(uint32_t helper);

}  // namespace sonde::host

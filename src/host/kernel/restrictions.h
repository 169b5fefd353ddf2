#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

// What keeps a process from tracing, other than a fault of its script.
namespace sonde::host {

class Host;

// Those of CAP_BPF and CAP_PERFMON that this process lacks.
std::vector<std::string> missing_capabilities();

// Fails if nothing at all can be traced. It is quick where something can.
Result<> check_tracing_is_possible(Host& host);

// The setting of this machine that explains a refusal with that errno, if there is one. Such a setting may
// leave other scripts working, so ask only after a failure.
std::optional<Error> restriction_behind(int code);

// Fails if, after opening `wanted` more, so few descriptors would be left that files could not be read.
Result<> check_spare_descriptors(size_t wanted = 0);

inline constexpr const char* kHiddenSymbolsHelp =
    "run as root or with CAP_SYSLOG, with kernel.kptr_restrict below 2";

}  // namespace sonde::host

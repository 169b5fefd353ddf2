#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "host/kernel/features.h"

// Faults of certain releases of Linux. Trying for one would set it off, so they are known by version.
namespace sonde::host {

using KernelVersion = std::array<uint32_t, 3>;

// The upstream version. Debian and Ubuntu keep the third number of `release` at 0, and give the true one in
// uname's `version` and in /proc/version_signature.
KernelVersion parse_kernel_version(std::string_view release, std::string_view version,
                                   std::string_view signature);
KernelVersion running_kernel_version();

// Fails if that version has the fault whose absence the feature is.
Result<> check_known_fault(Feature feature, KernelVersion version);

}  // namespace sonde::host

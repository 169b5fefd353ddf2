#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sonde::host {

// libpfm4 has a perf_event_attr of its own, which must not meet the kernel's in one file.
struct PfmEncoding {
  uint32_t type = 0;
  uint64_t config = 0;
  uint64_t config1 = 0;
  uint64_t config2 = 0;
};

// An event by its vendor's name. The library is large, so it is loaded by the first call.
std::optional<PfmEncoding> encode_with_pfm(const std::string& name);

}  // namespace sonde::host

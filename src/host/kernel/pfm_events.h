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
  // By the modifiers u, k, h, mg and mh. Without any, nothing is excluded.
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hv = false;
  bool exclude_host = false;
  bool exclude_guest = false;
};

// An event by its vendor's name. The library is large, so it is loaded by the first call.
std::optional<PfmEncoding> encode_with_pfm(const std::string& name);

}  // namespace sonde::host

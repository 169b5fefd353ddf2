#include "host/kernel/pfm_events.h"

#include <perfmon/pfmlib_perf_event.h>

#include "base/shared_library.h"

namespace sonde::host {

std::optional<PfmEncoding> encode_with_pfm(const std::string& name) {
  static auto* const encode = [] {
    SharedLibrary library({"libpfm.so.4"});
    decltype(&pfm_initialize) initialize = nullptr;
    decltype(&pfm_get_os_event_encoding) function = nullptr;
    library.bind(initialize, "pfm_initialize");
    library.bind(function, "pfm_get_os_event_encoding");
    return library && initialize() == PFM_SUCCESS ? function : nullptr;
  }();
  perf_event_attr attr{};
  pfm_perf_encode_arg_t request{.attr = &attr, .size = sizeof(request)};
  if (encode == nullptr ||
      encode(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS) {
    return std::nullopt;
  }
  return PfmEncoding{attr.type, attr.config, attr.config1, attr.config2};
}

}  // namespace sonde::host

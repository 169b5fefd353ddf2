#include "host/kernel/pfm_events.h"

#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>

#include "base/shared_library.h"
#include "base/text.h"

namespace sonde::host {
namespace {

// libpfm4 leaves guests out unless it is told otherwise, which sonde does for no other event.
bool asks_for_host(std::string name) {
  std::ranges::replace(name, '.', ':');
  name = lower_case(name);
  return std::ranges::any_of(split(name, ':'),
                             [](std::string_view part) { return take_until(part, '=') == "mh"; });
}

}  // namespace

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
      encode(name.c_str(), PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS) {
    return std::nullopt;
  }
  return PfmEncoding{.type = attr.type,
                     .config = attr.config,
                     .config1 = attr.config1,
                     .config2 = attr.config2,
                     .exclude_user = attr.exclude_user != 0,
                     .exclude_kernel = attr.exclude_kernel != 0,
                     .exclude_hv = attr.exclude_hv != 0,
                     .exclude_host = attr.exclude_host != 0,
                     .exclude_guest = attr.exclude_guest != 0 && asks_for_host(name)};
}

}  // namespace sonde::host

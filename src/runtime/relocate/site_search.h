#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/probe.h"
#include "base/result.h"
#include "host/host.h"

// Finding the sites of a bundle's probes, without the compiler's providers.
namespace sonde::runtime {

// An attach point as written, taken apart.
struct AttachPattern {
  std::string target;  // subsystem, module or binary; empty if it names none
  std::string symbol;  // for USDT, "provider:name"
  bool is_span = false;
  bool is_usdt = false;

  [[nodiscard]] bool has_wildcard() const { return target.contains('*') || symbol.contains('*'); }
};

AttachPattern parse_attach_point(std::string_view text);

// What a pattern matches in this kernel; nothing for a hook that is not found by name.
Result<std::optional<std::vector<artifact::Site>>> match_in_kernel(artifact::Hook hook,
                                                                   const AttachPattern& pattern,
                                                                   host::Host& host);

// The sites of the functions or USDT probes that match `symbol`, named with `prefix` before it.
Result<std::vector<artifact::Site>> match_in_binary(const std::string& path, const std::string& symbol,
                                                    bool is_usdt, const std::string& prefix,
                                                    host::Host& host);

}  // namespace sonde::runtime

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "artifact/artifact.h"
#include "host/host.h"

namespace sonde::runtime {

// The site's function, as the kernel spells it for a kprobe.
std::string kprobe_function(const artifact::Site& site);

// Finds the functions that the sites of kprobes name. The kernel takes a name only if one symbol has it, so
// namesakes are attached by their addresses. Those change as modules come and go: make a new one for each
// round of attaching.
class KernelAddresses {
 public:
  static constexpr uint64_t kByName = 0;

  KernelAddresses(const artifact::Artifact& artifact, host::Host& host) : artifact_(artifact), host_(host) {}

  // One for each function. A multi link takes either names or addresses, so for one of those they are kByName
  // only if the kernel shows no addresses at all.
  Result<std::vector<uint64_t>> of(const artifact::Site& site, bool is_for_multi_link);

 private:
  void read_symbols();

  const artifact::Artifact& artifact_;
  host::Host& host_;
  size_t questions_ = 0;
  std::optional<host::Kallsyms> kallsyms_;
  std::unordered_map<std::string_view, std::vector<const host::KernelSymbol*>> by_name_;  // of the sites
  uint64_t end_of_text_ = UINT64_MAX;
};

}  // namespace sonde::runtime

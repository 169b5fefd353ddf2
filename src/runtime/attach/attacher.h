#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "artifact/artifact.h"
#include "host/host.h"
#include "runtime/attach/links.h"
#include "runtime/attach/perf.h"
#include "runtime/attach/waypoints.h"
#include "runtime/load/object.h"
#include "runtime/progress.h"

namespace sonde::runtime {

// The process that some probes are confined to; 0 for none.
struct Confinement {
  pid_t user_probes = 0;
  pid_t watchpoints = 0;
};

// Attaches programs to their sites, each in the way of its hook.
class Attacher {
 public:
  struct Failure {
    uint32_t site;
    Error cause;
  };

  Attacher(const artifact::Artifact& artifact, const Object& object, Confinement confinement,
           host::Host& host, Progress& progress, std::vector<Link>& links);

  // Adds to the links, and gives the sites that could not be attached.
  std::vector<Failure> attach(uint32_t program);

 private:
  Result<> attach_site(uint32_t site);
  Result<> attach_to_event(uint32_t site, PerfScope scope);
  Result<> keep(int link, uint32_t site, Fd event = {});
  void attach_in_user_space();
  Result<> attach_breakpoint(const Breakpoint& breakpoint);
  // Of sites in the kernel, or of breakpoints of one kind in one file.
  template <typename Place>
  void attach_many(std::span<const Place> places);
  int link_many(std::span<const uint32_t> sites);
  int link_many(std::span<const Breakpoint> breakpoints);
  uint64_t function_address(const artifact::Site& site);
  [[nodiscard]] const artifact::HookTraits& hook() const { return traits(artifact_.programs[program_].hook); }

  const artifact::Artifact& artifact_;
  const Object& object_;
  Confinement confinement_;
  host::Host& host_;
  Progress& progress_;
  std::vector<Link>& links_;
  std::vector<int> cpus_;
  std::map<std::pair<std::string_view, std::string_view>, uint64_t> addresses_;  // by module and name
  uint32_t program_ = 0;
  std::vector<Failure> failures_;
};

}  // namespace sonde::runtime

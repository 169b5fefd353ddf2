#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "artifact/artifact.h"
#include "host/host.h"
#include "runtime/attach/kernel_addresses.h"
#include "runtime/attach/links.h"
#include "runtime/attach/perf.h"
#include "runtime/attach/return_events.h"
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
  // Of a site that was attached all the same.
  struct Shortfall {
    uint32_t program;
    Error warning;
  };

  Attacher(const artifact::Artifact& artifact, const Object& object, Confinement confinement,
           host::Host& host, Progress& progress, std::vector<Link>& links,
           ReturnEvents* return_events = nullptr);

  // Adds to the links, and gives the sites that could not be attached.
  std::vector<Failure> attach(uint32_t program);
  // Attaches a program that does nothing in the place of a multi link's own, for the sake of the breakpoints.
  std::vector<Failure> attach_stand_in(uint32_t program, const Fd& idle);

  // Adds one link, for a site whose events belong to CPUs.
  Result<> attach_on_cpu(uint32_t program, uint32_t site, int cpu);

  [[nodiscard]] const std::vector<Shortfall>& shortfalls() const { return shortfalls_; }

 private:
  // One of those that a site names.
  struct KernelFunction {
    uint32_t site;
    uint64_t address;  // see KernelAddresses
  };

  Result<> attach_on_each_cpu(uint32_t site);
  void attach_kprobes();
  Result<> attach_kprobe(const KernelFunction& function);
  void note_failed_namesakes(std::span<const KernelFunction> functions);
  Result<> attach_site(uint32_t site);
  Result<> attach_to_event(uint32_t site, PerfScope scope);
  Result<> keep(int link, uint32_t site, Fd event = {});
  void attach_in_user_space();
  Result<> attach_breakpoint(const Breakpoint& breakpoint);
  // Of kernel functions, or of breakpoints of one kind in one file.
  template <typename Place>
  void attach_many(std::span<const Place> places);
  int link_many(std::span<const KernelFunction> functions);
  int link_many(std::span<const Breakpoint> breakpoints);
  [[nodiscard]] const artifact::HookTraits& hook() const { return traits(artifact_.programs[program_].hook); }

  const artifact::Artifact& artifact_;
  const Object& object_;
  Confinement confinement_;
  host::Host& host_;
  Progress& progress_;
  std::vector<Link>& links_;
  std::vector<int> cpus_;
  KernelAddresses addresses_;
  ReturnEvents* return_events_;
  uint32_t slots_in_event_ = 0;  // for open calls, in a kretprobe that is not a multi link
  uint32_t slots_in_link_ = 0;
  uint32_t program_ = 0;
  int program_fd_ = -1;
  std::vector<Failure> failures_;
  std::vector<Shortfall> shortfalls_;
  bool has_few_slots_ = false;
};

}  // namespace sonde::runtime

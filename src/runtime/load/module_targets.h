#pragma once

#include <map>
#include <string>
#include <vector>

#include "artifact/probe.h"
#include "base/fd.h"
#include "host/host.h"

struct bpf_program;
struct bpf_prog_load_opts;

namespace sonde::runtime {

// Aims fentry and fexit programs at the function of one module. Debian 12's libbpf takes only a name, and
// picks the first function that has it. One may exist at a time, from before an object is opened until it is
// loaded.
class ModuleTargets {
 public:
  ModuleTargets();
  ModuleTargets(const ModuleTargets&) = delete;
  ModuleTargets& operator=(const ModuleTargets&) = delete;
  ~ModuleTargets();

  // False if the site's module does not have the function. Fails if this kernel would trace a namesake.
  Result<bool> aim(const std::string& program, const artifact::Site& site, host::Host& host);

 private:
  struct Target {
    int btf = -1;
    uint32_t function = 0;
  };

  static int prepare(bpf_program* program, bpf_prog_load_opts* how, long self);

  std::vector<int> handlers_;
  std::map<std::string, Fd> modules_;
  std::map<std::string, Target> targets_;
};

}  // namespace sonde::runtime

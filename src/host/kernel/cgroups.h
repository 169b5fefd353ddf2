#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "base/result.h"

namespace sonde::host {

inline constexpr std::string_view kUnifiedHierarchy = "unified";  // that of cgroup v2

// Where each hierarchy is mounted, by its name.
std::map<std::string, std::string> cgroup_mounts();
// The paths of all the cgroups of one, as "/" and "/a/b". Parents come before their children.
std::vector<std::string> cgroups_under(const std::string& mount);

// Runtimes name a container's cgroup by its id, alone or as in "docker-ID.scope". The builtin `container`
// applies the same rule in the kernel.
struct ContainerName {
  static constexpr uint32_t kDigits = 64;
  static constexpr uint32_t kShortDigits = 12;
  static constexpr std::string_view kSuffix = ".scope";
  static constexpr std::string_view kMonitorPrefix =
      "conmon-";  // of a process outside that watches the container
};
// Empty if the cgroup of that name is no container's.
std::string_view container_id_in(std::string_view name);

// These give a directory under `mount`. `name` is a path, or the name of a cgroup or a systemd unit.
Result<std::string> find_cgroup(const std::string& mount, const std::string& name);
Result<std::string> find_container(const std::string& mount, const std::string& id_prefix);

// A process in that directory's cgroup or below it, the oldest as far as ids tell. 0 if there is none.
pid_t first_process_in(const std::string& directory);

// Looks up what --cgroup or --container names, and fills in `cgroup_directory` and `container_pid`.
Result<> find_traced_cgroup(sonde::Options& options);

}  // namespace sonde::host

#include "output/print/cgroups.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "host/kernel/cgroups.h"
#include "output/print/clock.h"

namespace sonde::output {

namespace {

// An id that is nowhere must not cost a walk of the whole tree for each event.
constexpr uint64_t kUnifiedRescan = 10 * kMillisecond;
constexpr uint64_t kLegacyRescan = kSecond;

// A cgroup's id is the inode number of its directory.
uint64_t inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

void Cgroups::read_mounts() {
  has_read_mounts_ = true;
  for (const auto& [name, mount] : host::cgroup_mounts()) hierarchies_[name].mount = mount;
}

const std::string* Cgroups::find(Hierarchy& hierarchy, uint64_t id, bool is_unified) {
  auto known = hierarchy.paths.find(id);
  if (known != hierarchy.paths.end() && inode_of(hierarchy.mount + known->second) == id)
    return &known->second;
  if (wall_time() - hierarchy.scanned_at < (is_unified ? kUnifiedRescan : kLegacyRescan)) return nullptr;
  hierarchy.paths.clear();
  for (const std::string& path : host::cgroups_under(hierarchy.mount))
    hierarchy.paths[inode_of(hierarchy.mount + path)] = path;
  hierarchy.paths.erase(0);  // gone since they were listed
  hierarchy.scanned_at = wall_time();
  known = hierarchy.paths.find(id);
  return known == hierarchy.paths.end() ? nullptr : &known->second;
}

std::string Cgroups::paths(uint64_t id, const std::string& pattern) {
  if (!has_read_mounts_) read_mounts();
  std::string result;
  for (const bool is_unified : {true, false}) {
    for (auto& [name, hierarchy] : hierarchies_) {
      if ((name == host::kUnifiedHierarchy) != is_unified) continue;
      if (!pattern.empty() && fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
      const std::string* const path = find(hierarchy, id, is_unified);
      if (path == nullptr) continue;
      if (!result.empty()) result += ',';
      result.append(name).append(":").append(*path);
    }
  }
  return result;
}

}  // namespace sonde::output

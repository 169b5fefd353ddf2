#include "output/print/cgroups.h"

#include <fnmatch.h>
#include <mntent.h>
#include <sys/stat.h>

#include "base/directory.h"
#include "base/text.h"
#include "output/print/clock.h"

namespace sonde::output {

namespace {

constexpr std::string_view kUnified = "unified";
// An id that is nowhere must not cost a walk of the whole tree for each event.
constexpr uint64_t kUnifiedRescan = 10 * kMillisecond;
constexpr uint64_t kLegacyRescan = kSecond;

// A cgroup's id is the inode number of its directory.
uint64_t inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

void scan(const std::string& mount, const std::string& path,
          std::unordered_map<uint64_t, std::string>& paths) {
  const Result<std::vector<std::string>> children = list_directory(mount + path, Entries::kDirectories);
  if (!children) return;
  paths[inode_of(mount + path)] = path.empty() ? "/" : path;
  for (const std::string& name : *children) scan(mount, path + '/' + name, paths);
}

}  // namespace

void Cgroups::read_mounts() {
  has_read_mounts_ = true;
  FILE* const mounts = setmntent("/proc/self/mounts", "re");
  if (mounts == nullptr) return;
  while (const mntent* const entry = getmntent(mounts)) {
    const std::string_view type = entry->mnt_type;
    const std::string mount = entry->mnt_dir;
    if (type == "cgroup2") hierarchies_.try_emplace(std::string(kUnified), Hierarchy{.mount = mount});
    if (type == "cgroup") hierarchies_.try_emplace(std::string(base_name(mount)), Hierarchy{.mount = mount});
  }
  endmntent(mounts);
}

const std::string* Cgroups::find(Hierarchy& hierarchy, uint64_t id, bool is_unified) {
  auto known = hierarchy.paths.find(id);
  if (known != hierarchy.paths.end() && inode_of(hierarchy.mount + known->second) == id)
    return &known->second;
  if (wall_time() - hierarchy.scanned_at < (is_unified ? kUnifiedRescan : kLegacyRescan)) return nullptr;
  hierarchy.paths.clear();
  scan(hierarchy.mount, "", hierarchy.paths);
  hierarchy.scanned_at = wall_time();
  known = hierarchy.paths.find(id);
  return known == hierarchy.paths.end() ? nullptr : &known->second;
}

std::string Cgroups::paths(uint64_t id, const std::string& pattern) {
  if (!has_read_mounts_) read_mounts();
  std::string result;
  for (const bool is_unified : {true, false}) {
    for (auto& [name, hierarchy] : hierarchies_) {
      if ((name == kUnified) != is_unified) continue;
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

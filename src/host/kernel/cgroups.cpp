#include "host/kernel/cgroups.h"

#include <mntent.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/directory.h"
#include "base/file.h"
#include "base/suggest.h"
#include "base/text.h"

namespace sonde::host {
namespace {

constexpr size_t kMostShown = 4;

std::unexpected<Error> not_one(std::string message, std::string help) {
  return std::unexpected(Error{.message = std::move(message), .help = std::move(help)});
}

// A runtime may repeat a name in the cgroups that it makes below.
void keep_outermost(std::vector<std::string>& paths) {
  std::erase_if(paths, [all = paths](const std::string& path) {
    return std::ranges::any_of(all, [&](const std::string& other) { return path.starts_with(other + '/'); });
  });
}

bool is_called(std::string_view path, const std::string& name) {
  return std::ranges::any_of(
      std::array{"", ".service", ".scope", ".slice", ".socket", ".mount"},
      [&](const char* kind) { return path.ends_with(fmt::format("/{}{}", name, kind)); });
}

}  // namespace

std::map<std::string, std::string> cgroup_mounts() {
  std::map<std::string, std::string> found;
  FILE* const mounts = setmntent("/proc/self/mounts", "re");
  if (mounts == nullptr) return found;
  while (const mntent* const entry = getmntent(mounts)) {
    const std::string_view type = entry->mnt_type;
    if (type == "cgroup2") found.try_emplace(std::string(kUnifiedHierarchy), entry->mnt_dir);
    if (type == "cgroup") found.try_emplace(std::string(base_name(entry->mnt_dir)), entry->mnt_dir);
  }
  endmntent(mounts);
  return found;
}

std::vector<std::string> cgroups_under(const std::string& mount) {
  std::vector<std::string> paths{""};
  for (size_t i = 0; i < paths.size(); ++i) {
    for (const std::string& name :
         list_directory(mount + paths[i], Entries::kDirectories).value_or(std::vector<std::string>()))
      paths.push_back(paths[i] + '/' + name);
  }
  paths.front() = "/";
  return paths;
}

std::string_view container_id_in(std::string_view name) {
  if (name.ends_with(ContainerName::kSuffix)) name.remove_suffix(ContainerName::kSuffix.size());
  if (name.size() < ContainerName::kDigits) return {};
  const std::string_view prefix = name.substr(0, name.size() - ContainerName::kDigits);
  const std::string_view id = name.substr(prefix.size());
  const bool is_hexadecimal = id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_hexadecimal && !prefix.ends_with(ContainerName::kMonitorPrefix) ? id : std::string_view();
}

Result<std::string> find_cgroup(const std::string& mount, const std::string& name) {
  for (const std::string& path : {name.starts_with('/') ? name : "", fmt::format("{}/{}", mount, name)}) {
    if (!path.empty() && is_regular_file(path + "/cgroup.controllers")) return real_path(path);
  }
  std::vector<std::string> found;
  std::vector<std::string> names;
  for (const std::string& path : cgroups_under(mount)) {
    if (is_called(path, name)) found.push_back(path);
    names.emplace_back(name.contains('/') ? path : base_name(path));
  }
  keep_outermost(found);
  if (found.size() == 1) return mount + found.front();
  if (!found.empty()) {
    return not_one(fmt::format("{} cgroups are called '{}'", found.size(), name),
                   "give the whole path: " + comma_separated(found, kMostShown));
  }
  const std::string guess = did_you_mean(name, names);
  return not_one(
      fmt::format("there is no cgroup '{}' under {}", name, mount),
      guess.empty() ? "/proc/PID/cgroup has a process's; a unit has one only while it runs" : guess);
}

Result<std::string> find_container(const std::string& mount, const std::string& id_prefix) {
  std::vector<std::string> found;
  std::set<std::string> known;
  for (const std::string& path : cgroups_under(mount)) {
    const std::string_view id = container_id_in(base_name(path));
    if (id.empty()) continue;
    known.emplace(id.substr(0, ContainerName::kShortDigits));
    if (id.starts_with(lower_case(id_prefix))) found.push_back(path);
  }
  keep_outermost(found);
  if (found.size() == 1) return mount + found.front();
  if (!found.empty()) {
    std::erase_if(known, [&](const std::string& id) {
      return !id.starts_with(lower_case(id_prefix).substr(0, id.size()));
    });
    return not_one(fmt::format("the ids of {} containers begin with '{}'", found.size(), id_prefix),
                   "give more of it: " + comma_separated(known, kMostShown));
  }
  return not_one(fmt::format("no running container has an id that begins with '{}'", id_prefix),
                 known.empty() ? "none has a cgroup that is named by its id; --cgroup takes any other"
                               : "these are running: " + comma_separated(known, kMostShown));
}

pid_t first_process_in(const std::string& directory) {
  for (const std::string& path : cgroups_under(directory)) {
    const std::string processes = read_file(directory + path + "/cgroup.procs").value_or("");
    std::set<uint64_t> ids;
    for (const std::string_view line : split(processes, '\n')) ids.insert(to_unsigned(line).value_or(0));
    ids.erase(0);  // outside our PID namespace
    if (!ids.empty()) return static_cast<pid_t>(*ids.begin());
  }
  return 0;
}

Result<> find_traced_cgroup(sonde::Options& options) {
  if (options.cgroup.empty() && options.container.empty()) return {};
  const std::string mount = cgroup_mounts()[std::string(kUnifiedHierarchy)];
  if (mount.empty()) {
    return std::unexpected(
        Error{.message = "--cgroup and --container need cgroup v2, which is not mounted here",
              .help = "in a container, mount the machine's /sys/fs/cgroup"});
  }
  if (!options.cgroup.empty()) {
    options.cgroup_directory = TRY(find_cgroup(mount, options.cgroup));
    return {};
  }
  options.cgroup_directory = TRY(find_container(mount, options.container));
  options.container_pid = first_process_in(options.cgroup_directory);
  if (options.container_pid != 0) return {};
  return std::unexpected(Error{
      .message = fmt::format("the container {} has no process that can be seen from here", options.container),
      .help = "if it is running, sonde must be in the machine's PID namespace, or in the container's"});
}

}  // namespace sonde::host

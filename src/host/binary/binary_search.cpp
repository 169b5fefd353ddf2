#include "host/binary/binary_search.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <set>

#include "arch/arch.h"
#include "base/bytes.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"
#include "host/binary/process_maps.h"

namespace sonde::host {
namespace {

using Paths = std::vector<std::string>;

// The kernel would follow an absolute symbolic link from our root instead of from `root`.
std::string resolve_under(const std::string& root, std::string rest) {
  if (root.empty()) return rest;
  std::string done;
  for (int links = 0; !rest.empty() && links < kMostLinks;) {
    const size_t slash = std::min(rest.find('/'), rest.size());
    const std::string part = rest.substr(0, slash);
    rest.erase(0, slash + 1);
    if (part == "..") done.resize(done.empty() ? 0 : done.rfind('/'));
    if (part.empty() || part == "." || part == "..") continue;
    const std::string target = link_target(fmt::format("{}{}/{}", root, done, part));
    if (target.empty()) {
      done += "/" + part;
      continue;
    }
    ++links;
    if (target[0] == '/') done.clear();
    rest = fmt::format("{}/{}", target, rest);
  }
  return root + done;
}

Paths files_matching(const std::string& root, const std::string& pattern) {
  const std::string prefix = pattern.starts_with('/') ? root : "";
  if (!has_wildcard(pattern)) {
    const std::string path = resolve_under(prefix, pattern);
    return is_regular_file(path) || is_regular_file(path.substr(0, path.find("!/"))) ? Paths{path} : Paths{};
  }
  Paths paths;
  glob_t found{};
  if (glob((prefix + pattern).c_str(), 0, nullptr, &found) == 0) {
    for (size_t i = 0; i < found.gl_pathc; ++i) {
      std::string path = resolve_under(prefix, found.gl_pathv[i] + prefix.size());
      if (is_regular_file(path)) paths.push_back(std::move(path));
    }
  }
  globfree(&found);
  return paths;
}

// Several names for one file would attach the same probe several times.
Paths each_file_once(Paths paths) {
  std::set<std::pair<dev_t, ino_t>> seen;
  std::erase_if(paths, [&](const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && !seen.emplace(status.st_dev, status.st_ino).second;
  });
  return paths;
}

// "libc" names libc.so.6 and libc-2.31.so, but neither libcap.so.2 nor libc-client.so.
bool names_library(std::string_view name, std::string_view file) {
  if (has_wildcard(name)) return wildcard_match(name, file);
  if (!file.starts_with(name)) return false;
  const std::string_view rest = file.substr(name.size());
  const bool is_version =
      rest.size() > 1 && (rest[0] == '-' || rest[0] == '.') && rest[1] >= '0' && rest[1] <= '9';
  return rest.empty() || rest.starts_with(".so") || (is_version && file.contains(".so"));
}

// The files that a process runs code from.
Paths mapped_files(int pid, std::string_view name) {
  const std::string root = root_of(pid);
  Paths paths;
  for (const Region& region : executable_regions(pid)) {
    const std::string_view path = region.unmarked_path();
    if (!path.starts_with('/')) continue;
    if (name.contains('/') ? path != name : !names_library(name, base_name(path))) continue;
    // After an upgrade, the name belongs to another file than the one that the process runs.
    paths.push_back(region.is_deleted() ? region.link_in(pid) : root + region.path);
  }
  return paths;
}

Paths mapped_by_anyone() {
  Paths paths;
  for (const int pid : numbered_entries("/proc")) {
    for (std::string& path : mapped_files(pid, "*")) paths.push_back(std::move(path));
  }
  return paths;
}

Paths libraries(const std::string& root, const std::string& name) {
  const std::string cache = read_file(resolve_under(root, "/etc/ld.so.cache")).value_or("");
  Paths paths;
  for (const std::string_view library : parse_library_cache(cache)) {
    if (!names_library(name, base_name(library))) continue;
    std::string path = resolve_under(root, std::string(library));
    if (is_regular_file(path)) paths.push_back(std::move(path));
  }
  return paths;
}

Paths programs(const std::string& root, const std::string& name) {
  const char* variable = std::getenv("PATH");
  Paths paths;
  for (const std::string_view directory : split(variable == nullptr ? "/usr/bin:/bin" : variable, ':')) {
    for (std::string& path : files_matching(root, fmt::format("{}/{}", directory, name))) {
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

Paths by_bare_name(const std::string& name, int pid) {
  const std::string root = root_of(pid);
  Paths paths = pid == 0 ? Paths{} : mapped_files(pid, name);
  if (paths.empty() && (name.starts_with("lib") || name.contains(".so"))) paths = libraries(root, name);
  if (paths.empty()) paths = programs(root, name);
  if (paths.empty() && pid != 0) paths = mapped_files(pid, "lib" + name);
  if (paths.empty()) paths = libraries(root, "lib" + name);
  if (paths.empty()) paths = files_matching("", name);
  if (!has_wildcard(name) && paths.size() > 1) paths.resize(1);
  return paths;
}

}  // namespace

std::vector<std::string> search_binaries(const std::string& name, int pid) {
  if (name == "*") return each_file_once(pid == 0 ? mapped_by_anyone() : mapped_files(pid, name));
  if (!name.contains('/')) return each_file_once(by_bare_name(name, pid));
  Paths paths = pid == 0 ? Paths{} : mapped_files(pid, name);
  if (paths.empty()) paths = files_matching(name.starts_with("/proc/") ? "" : root_of(pid), name);
  return each_file_once(paths.empty() ? files_matching("", name) : std::move(paths));
}

std::vector<std::string_view> parse_library_cache(std::string_view cache) {
  constexpr size_t kCountOffset = 20;
  constexpr size_t kHeaderSize = 48;
  struct Entry {
    uint32_t flags, name, path, os_version;
    uint64_t hardware;
  };
  // An older format may come first. Offsets count from the header of this one.
  const size_t header = cache.find("glibc-ld.so.cache1.1");
  if (header == std::string_view::npos) return {};
  cache.remove_prefix(header);
  std::vector<std::string_view> paths;
  for (size_t i = 0, count = read_as<uint32_t>(cache, kCountOffset); i < count; ++i) {
    const size_t offset = kHeaderSize + (i * sizeof(Entry));
    if (offset + sizeof(Entry) > cache.size()) break;
    const auto entry = read_as<Entry>(cache, offset);
    if (entry.flags == arch::kLibraryCacheFlags) paths.push_back(c_string_at(cache, entry.path));
  }
  return paths;
}

}  // namespace sonde::host

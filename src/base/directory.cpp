#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <unistd.h>
#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/fd.h"
#include "base/text.h"

namespace sonde {

Result<std::vector<std::string>> list_directory(const std::string& path, Entries wanted, int base) {
  Fd fd(openat(base, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  DIR* directory = fd ? fdopendir(fd.get()) : nullptr;
  if (directory == nullptr) return system_failure(errno, "cannot list {}", path);
  fd.release();
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory)) {
    const std::string_view name = static_cast<const char*>(entry->d_name);
    if (name == "." || name == "..") continue;
    if (wanted == Entries::kAll || entry->d_type == DT_DIR) names.emplace_back(name);
  }
  closedir(directory);
  std::ranges::sort(names);
  return names;
}

std::vector<int> numbered_entries(const std::string& path) {
  std::vector<int> numbers;
  for (const std::string& name : list_directory(path).value_or(std::vector<std::string>{})) {
    if (const std::optional<uint64_t> number = to_unsigned(name))
      numbers.push_back(static_cast<int>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string real_path(const std::string& path) {
  if (path.contains('\0')) return {};
  const std::unique_ptr<char, decltype(&free)> resolved(realpath(path.c_str(), nullptr), free);
  return resolved ? resolved.get() : "";
}

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  return readlink(path.c_str(), target.data(), target.size() - 1) > 0 ? target.data() : "";
}

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace sonde

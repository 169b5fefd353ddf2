#pragma once

#include <fcntl.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace sonde {

enum class Entries : bool { kAll, kDirectories };

// The names in a directory, sorted. `path` is relative to the descriptor `base`, as for openat().
Result<std::vector<std::string>> list_directory(const std::string& path, Entries wanted = Entries::kAll,
                                                int base = AT_FDCWD);

// The entries whose names are numbers, such as the processes in /proc. None if it cannot be listed.
std::vector<int> numbered_entries(const std::string& path);

// Without symbolic links. Empty if there is no such file.
std::string real_path(const std::string& path);

// What a symbolic link says. Empty for anything else.
std::string link_target(const std::string& path);
inline constexpr int kMostLinks = 40;  // that the kernel follows in one path

bool is_regular_file(const std::string& path);
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace sonde

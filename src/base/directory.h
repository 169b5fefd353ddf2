#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace sonde::host {

enum class Entries : bool { kAll, kDirectories };

// The names in a directory, sorted. `path` is relative to the descriptor `base`, as for openat().
Result<std::vector<std::string>> list_directory(int base, const std::string& path, Entries wanted);

bool is_regular_file(const std::string& path);
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace sonde::host

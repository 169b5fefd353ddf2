#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sonde {

// Reads until the end, or until `limit` bytes are there. Works on pipes and on /proc.
Result<std::string> read_all(int fd, size_t limit = std::numeric_limits<size_t>::max());
Result<std::string> read_file(const std::string& path, size_t limit = std::numeric_limits<size_t>::max());

Result<> write_all(int fd, std::string_view bytes);
Result<> write_file(const std::string& path, std::string_view bytes);

}  // namespace sonde

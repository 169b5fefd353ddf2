#pragma once

#include <sys/stat.h>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sonde {

// Reads until the end, or until `limit` bytes are there. Works on pipes and on /proc.
Result<std::string> read_all(int fd, size_t limit = std::numeric_limits<size_t>::max());
Result<std::string> read_file(const std::string& path, size_t limit = std::numeric_limits<size_t>::max());

Result<> write_all(int fd, std::string_view bytes);
Result<> write_file(const std::string& path, std::string_view bytes);
// The same, but a regular file gets either all of the bytes or is left as it was.
Result<> replace_file(const std::string& path, std::string_view bytes);

// One file, between two writes to it.
struct FileVersion {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  uint64_t modified_ns = 0;

  [[nodiscard]] bool is_of_same_file(const FileVersion& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileVersion&) const = default;
};

FileVersion version_of(const struct stat& status);
// Nothing unless it is a regular file.
std::optional<FileVersion> version_of(const std::string& path);

// A path that leads to an open file, whatever has become of its name.
std::string path_of_descriptor(int fd);

}  // namespace sonde

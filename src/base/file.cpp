#include "base/file.h"

#include <fcntl.h>

#include <algorithm>

#include "base/fd.h"

namespace sonde {

Result<std::string> read_all(int fd, size_t limit) {
  std::string bytes;
  size_t used = 0;
  while (used < limit) {
    if (used == bytes.size()) bytes.resize(std::min(limit, std::max<size_t>(4096, used * 2)));
    const ssize_t got = read(fd, bytes.data() + used, bytes.size() - used);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return system_failure(errno, "cannot read");
    used += std::max<ssize_t>(got, 0);
  }
  bytes.resize(used);
  return bytes;
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return system_failure(errno, "cannot open '{}'", path);
  Result<std::string> bytes = read_all(fd.get(), limit);
  if (!bytes) return system_failure(bytes.error().code, "cannot read '{}'", path);
  return bytes;
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = write(fd, bytes.data(), bytes.size());
    if (put < 0 && errno != EINTR) return system_failure(errno, "cannot write");
    bytes.remove_prefix(std::max<ssize_t>(put, 0));
  }
  return {};
}

Result<> write_file(const std::string& path, std::string_view bytes) {
  const Fd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!fd) return system_failure(errno, "cannot create '{}'", path);
  const Result<> written = write_all(fd.get(), bytes);
  if (!written) return system_failure(written.error().code, "cannot write '{}'", path);
  return {};
}

}  // namespace sonde

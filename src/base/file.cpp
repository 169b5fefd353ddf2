#include "base/file.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <tuple>

#include "base/clock.h"
#include "base/directory.h"
#include "base/fd.h"
#include "base/text.h"

namespace sonde {
namespace {

// While it exists no signal ends the process, and a write past `ulimit -f` merely fails.
class HeldSignals {
 public:
  HeldSignals() : on_file_size_(std::signal(SIGXFSZ, SIG_IGN)) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    std::ignore = std::signal(SIGXFSZ, on_file_size_);
  }

 private:
  void (*on_file_size_)(int);
  sigset_t mask_{};
};

// The name that a chain of symbolic links ends in. There need be no such file yet.
Result<std::string> behind_links(const std::string& path) {
  std::string name = path;
  for (int links = 0; links < kMostLinks; ++links) {
    const std::string target = link_target(name);
    if (target.empty()) return name;
    name = target.starts_with('/') ? target : fmt::format("{}/{}", directory_name(name), target);
  }
  return system_failure(ELOOP, "cannot create '{}'", path);
}

}  // namespace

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

Result<> replace_file(const std::string& path, std::string_view bytes) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  const bool names_descriptor =
      path == "/dev/stdout" || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
  if (exists && (!S_ISREG(old.st_mode) || names_descriptor)) return write_file(path, bytes);

  const std::string target = TRY(behind_links(path));
  const std::string draft = fmt::format("{}/.sonde-{}-{}", directory_name(target), getpid(), now());
  const HeldSignals held;
  Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) return system_failure(errno, "cannot create '{}'", path);
  if (exists) {
    std::ignore = fchown(file.get(), old.st_uid, old.st_gid);
    fchmod(file.get(), old.st_mode & ACCESSPERMS);
  }
  if (write_all(file.get(), bytes) && close(file.release()) == 0 &&
      rename(draft.c_str(), target.c_str()) == 0)
    return {};
  const int code = errno;
  unlink(draft.c_str());
  return system_failure(code, "cannot write '{}'", path);
}

FileVersion version_of(const struct stat& status) {
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = static_cast<uint64_t>(status.st_size),
          .modified_ns = (status.st_mtim.tv_sec * kSecond) + status.st_mtim.tv_nsec};
}

std::optional<FileVersion> version_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return version_of(status);
}

std::string path_of_descriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

}  // namespace sonde

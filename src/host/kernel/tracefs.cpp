#include "host/kernel/tracefs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include "base/directory.h"
#include "base/file.h"
#include "host/kernel/restrictions.h"

namespace sonde::host {
namespace {

Fd open_mounted(const char* path) {
  Fd root(::open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct statfs status{};
  if (root && (fstatfs(root.get(), &status) != 0 || status.f_type != TRACEFS_MAGIC)) root.reset();
  return root;
}

Result<Fd> mount_tracefs() {
  if (Fd root = mount_detached("tracefs")) return root;
  if (errno == ENODEV) {
    return std::unexpected(Error{.message = "this kernel has no tracepoints",
                                 .code = ENODEV,
                                 .help = "it needs to be built with CONFIG_EVENT_TRACING"});
  }
  auto failed = system_failure(errno, "tracefs is not mounted, and cannot be mounted");
  failed.error().help = "run as root (mounting takes CAP_SYS_ADMIN), or mount it at /sys/kernel/tracing";
  return failed;
}

Error explained(Error error) {
  if (std::optional<Error> restriction = error.code == EPERM ? restriction_behind(EPERM) : std::nullopt)
    return *restriction;
  if (error.code == ENOTDIR || error.code == ENAMETOOLONG) error.code = ENOENT;
  if (error.code == EACCES) error.help = "run as root, or with CAP_DAC_READ_SEARCH";
  return error;
}

}  // namespace

Fd mount_detached(const char* file_system) {
  const Fd context(fsopen(file_system, FSOPEN_CLOEXEC));
  if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return Fd(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
}

Result<Tracefs> Tracefs::open() {
  if (Fd root = open_mounted("/sys/kernel/tracing")) return Tracefs(std::move(root));
  Result<Fd> detached = mount_tracefs();
  if (detached) return Tracefs(*std::move(detached));
  // Last, because looking there makes debugfs mount it for everyone.
  if (Fd root = open_mounted("/sys/kernel/debug/tracing")) return Tracefs(std::move(root));
  return std::unexpected(detached.error());
}

Result<std::string> Tracefs::read(const std::string& path) const {
  const Fd file(openat(root_.get(), path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file)
    return std::unexpected(explained(system_failure(errno, "cannot read {} in tracefs", path).error()));
  return read_all(file.get());
}

Fd Tracefs::open_to_append(const char* path) const {
  return Fd(openat(root_.get(), path, O_RDWR | O_APPEND | O_CLOEXEC));
}

Result<std::vector<std::string>> Tracefs::directories(const std::string& path) const {
  auto names = list_directory(path, Entries::kDirectories, root_.get());
  if (names) return names;
  return std::unexpected(
      explained(system_failure(names.error().code, "cannot list {} in tracefs", path).error()));
}

}  // namespace sonde::host

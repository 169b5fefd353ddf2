#include "runtime/attach/file_watcher.h"

#include <linux/io_uring.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde::runtime {
namespace {

// A write through a mapping raises no IN_MODIFY, so the end of any write counts too.
constexpr uint32_t kWrites = IN_MODIFY | IN_CLOSE_WRITE;
constexpr uint32_t kNewNames = IN_CREATE | IN_MOVED_TO;

// A new name is either an empty file or directory that is yet to be filled, or a link to what is ready.
FileWatcher::State state_of_new(const std::string& path) {
  using enum FileWatcher::State;
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return kUnknown;
  return S_ISLNK(status.st_mode) || status.st_nlink > 1 ? kComplete : kBeingWritten;
}

}  // namespace

// The last close of an inotify descriptor waits some 15 ms for a grace period, and the exit would wait with
// it. So the last reference is left to an io_uring, which the kernel takes down on a thread of its own.
FileWatcher::~FileWatcher() {
  io_uring_params parameters{};
  const Fd ring(static_cast<int>(syscall(SYS_io_uring_setup, 1, &parameters)));
  const int descriptor = inotify_.get();
  syscall(SYS_io_uring_register, ring.get(), IORING_REGISTER_FILES, &descriptor, 1);
  inotify_.reset();
}

void FileWatcher::watch_path(const std::string& path) { walk(path, paths_[path]); }

int FileWatcher::watch_contents(const Fd& file) {
  return inotify_add_watch(inotify_.get(), path_of_descriptor(file.get()).c_str(), kWrites);
}

void FileWatcher::walk(const std::string& path, Path& watched) {
  watched.steps.clear();
  std::string directory = path.starts_with('/') ? "" : ".";
  std::string rest = path;
  for (int links = 0; !rest.empty() && links < kMostLinks;) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name.empty() || name == ".") continue;
    const std::string step = fmt::format("{}/{}", directory, name);
    // The links of /proc lead into other mount namespaces, which their text does not say.
    const bool is_in_proc = step.starts_with("/proc/") && std::ranges::count(step, '/') <= 3;
    const uint32_t events = kNewNames | (rest.empty() ? IN_CLOSE_WRITE : 0);
    const int watch = inotify_add_watch(inotify_.get(), (directory + "/").c_str(), events | IN_MASK_ADD);
    watched.steps[{watch, name}] = step;
    const std::string target = is_in_proc ? "" : link_target(step);
    if (target.empty()) {
      directory = step;
      continue;
    }
    ++links;
    if (target.starts_with('/')) directory.clear();
    rest = rest.empty() ? target : fmt::format("{}/{}", target, rest);
  }
  watched.steps[{inotify_add_watch(inotify_.get(), path.c_str(), kWrites | IN_MASK_ADD), ""}] = path;
}

bool FileWatcher::apply(const inotify_event& event, std::string_view name) {
  bool is_of_interest = name.empty();
  for (auto& [path, watched] : paths_) {
    const auto step = watched.steps.find({event.wd, std::string(name)});
    if (step == watched.steps.end()) continue;
    is_of_interest = true;
    if ((event.mask & IN_MODIFY) != 0) watched.state = State::kBeingWritten;
    if ((event.mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) != 0) watched.state = State::kComplete;
    if ((event.mask & IN_CREATE) != 0) watched.state = state_of_new(step->second);
    if ((event.mask & kNewNames) != 0) walk(path, watched);
  }
  return is_of_interest;
}

FileWatcher::News FileWatcher::read() {
  News news;
  std::array<char, 16384> buffer;  // written before it is read
  const ssize_t size = ::read(inotify_.get(), buffer.data(), buffer.size());
  for (std::string_view rest(buffer.data(), std::max<ssize_t>(size, 0)); !rest.empty();) {
    const auto event = read_as<inotify_event>(rest);
    const std::string_view name = c_string_at(rest.substr(sizeof(event), event.len));
    rest.remove_prefix(sizeof(event) + event.len);
    if ((event.mask & IN_MODIFY) != 0 && name.empty()) news.written.insert(event.wd);
    news.is_of_interest |= apply(event, name);
  }
  return news;
}

}  // namespace sonde::runtime

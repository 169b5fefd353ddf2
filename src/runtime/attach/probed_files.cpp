#include "runtime/attach/probed_files.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <iterator>
#include <utility>

#include "base/clock.h"

namespace sonde::runtime {
namespace {

// How long a file must stay as it is before it is taken for finished, if no close has said so.
constexpr uint64_t kRest = 200 * kMillisecond;
constexpr uint64_t kRestOfOpenFile = 2 * kSecond;

FileVersion current_version(const Fd& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return version_of(status);
}

// While it lasts, the kernel makes whoever opens the file for writing wait. It takes the file's owner or
// CAP_LEASE.
Fd take_lease(const Fd& file) {
  Fd lease(open(path_of_descriptor(file.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  // A writer is announced by a signal. The default one would end sonde; this one is ignored, and look() asks.
  if (!lease || fcntl(lease.get(), F_SETSIG, SIGURG) != 0 || fcntl(lease.get(), F_SETLEASE, F_RDLCK) != 0)
    return {};
  return lease;
}

bool has_waiting_writer(const ProbedFile& file) {
  return file.lease && fcntl(file.lease.get(), F_GETLEASE) != F_RDLCK;
}

}  // namespace

void ProbedFiles::watch(const std::string& path, const FileVersion& version) {
  const std::scoped_lock lock(mutex_);
  paths_[path].known = version;
  if (watcher_) watcher_->watch_path(path);
}

Result<ProbedFiles::File> ProbedFiles::hold(const std::string& path) {
  auto file = std::make_shared<ProbedFile>();
  file->path = path;
  file->handle.reset(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!file->handle) return system_failure(errno, "cannot open {}", path);
  std::vector<File> retired;
  {
    const std::scoped_lock lock(mutex_);
    if (watcher_) file->watch = watcher_->watch_contents(file->handle);
    file->lease = take_lease(file->handle);
    file->version = current_version(file->handle);
    const auto held = std::ranges::find_if(
        files_, [&](const File& each) { return each->version.is_of_same_file(file->version); });
    if (held != files_.end() && (*held)->version == file->version) return *held;
    if (held != files_.end()) retire(File(*held));
    files_.push_back(file);
    retired.swap(retired_);
  }
  // While a uprobe lasts, a new one at its offset shares its copy of the old instruction.
  for (const File& each : retired) each->closer.wait();
  return file;
}

void ProbedFiles::retire(const File& file) {
  file->is_overwritten = true;
  file->closer.close(std::exchange(file->links, {}));
  if (has_waiting_writer(*file)) file->closer.wait();
  file->lease.reset();
  for (auto& [path, state] : paths_) state.is_overwritten |= state.known == file->version;
  retired_.push_back(file);
  std::erase(files_, file);
}

void ProbedFiles::release(const std::vector<File>& files) {
  const std::scoped_lock lock(mutex_);
  for (const File& file : files) {
    if (!file->is_overwritten) retire(file);
  }
}

std::vector<ProbedFiles::File> ProbedFiles::all() const {
  const std::scoped_lock lock(mutex_);
  return files_;
}

void ProbedFiles::keep(ProbedFile& file, std::vector<Link> links) {
  if (const std::scoped_lock lock(mutex_); !file.is_overwritten) {
    std::ranges::move(links, std::back_inserter(file.links));
    return;
  }
  LinkCloser().close(std::move(links));
}

std::vector<Link> ProbedFiles::take_links() {
  const std::scoped_lock lock(mutex_);
  std::vector<Link> links;
  for (const File& file : files_)
    std::ranges::move(std::exchange(file->links, {}), std::back_inserter(links));
  return links;
}

bool ProbedFiles::is_at_rest(const std::string& path, Path& state, const FileVersion& version, Looking how) {
  using enum FileWatcher::State;
  if (std::exchange(state.last_seen, version) != version) state.seen_since = now();
  const FileWatcher::State writing = watcher_->state(path);
  if (writing == kComplete || (writing == kUnknown && how == Looking::kWithoutPatience)) return true;
  return now() - state.seen_since >= (writing == kBeingWritten ? kRestOfOpenFile : kRest);
}

bool ProbedFiles::look(Looking how) {
  const std::scoped_lock lock(mutex_);
  const FileWatcher::News news = watcher_->read();
  if (how == Looking::kAtNews && !news.is_of_interest) return false;
  for (const File& file : std::vector(files_)) {
    if (has_waiting_writer(*file) || news.written.contains(file->watch) ||
        current_version(file->handle) != file->version)
      retire(file);
  }
  for (auto& [path, state] : paths_) {
    const std::optional<FileVersion> version = version_of(path);
    if (!version || (version == state.known && !state.is_overwritten)) {
      watcher_->forget_state(path);
    } else if (is_at_rest(path, state, *version, how)) {
      if (std::ranges::count(changes_, path, &Change::path) == 0)
        changes_.push_back({.path = path, .is_in_place = version->is_of_same_file(state.known)});
      state = {.known = *version};
      watcher_->forget_state(path);
      // A change that was found by polling may have come by a way that is not watched yet.
      if (how != Looking::kAtNews) watcher_->watch_path(path);
    }
  }
  return !changes_.empty();
}

std::optional<ProbedFiles::Change> ProbedFiles::take_change() {
  const std::scoped_lock lock(mutex_);
  if (changes_.empty()) return std::nullopt;
  Change change = std::move(changes_.front());
  changes_.pop_front();
  return change;
}

std::vector<std::string> ProbedFiles::changed_paths() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> changed;
  for (const auto& [path, state] : paths_) {
    const bool is_queued = std::ranges::count(changes_, path, &Change::path) != 0;
    if (is_queued || state.is_overwritten || version_of(path).value_or(state.known) != state.known)
      changed.push_back(path);
  }
  return changed;
}

void ProbedFiles::stop_watching() {
  std::unique_ptr<FileWatcher> closing;  // after the lock is free again
  const std::scoped_lock lock(mutex_);
  closing.swap(watcher_);
}

}  // namespace sonde::runtime

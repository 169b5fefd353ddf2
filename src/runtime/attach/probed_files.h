#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "base/file.h"
#include "runtime/attach/file_watcher.h"
#include "runtime/attach/links.h"

namespace sonde::runtime {

// One version of a file that has probes. It is held open, so they cannot get into another that takes its
// name.
struct ProbedFile {
  std::string path;  // that it was first found by
  Fd handle;
  FileVersion version;
  // Each has all of the programs, but only sites in this file. They belong to whoever attaches.
  std::deque<artifact::Artifact> batches;
  size_t placed_batches = 0;  // how many of them the Mover has seen

  // The rest belongs to ProbedFiles.
  Fd lease;  // holds a writer back until the probes are gone
  int watch = -1;
  bool is_overwritten = false;
  std::vector<Link> links;
  LinkCloser closer;
};

// The files that have probes, and the paths that they were found by. The kernel knows a uprobe by inode and
// offset, and would put it into whatever is written there next. So a file that is written to loses its links
// here, without waiting for any other work. Safe for use by several threads.
class ProbedFiles {
 public:
  using File = std::shared_ptr<ProbedFile>;

  struct Change {
    std::string path;
    bool is_in_place = false;
  };

  // Watches for the path to lead to anything but that.
  void watch(const std::string& path, const FileVersion& version);
  // Holds what the path leads to now. Every probe in an earlier version of that file is gone by then.
  Result<File> hold(const std::string& path);
  // Lets go of files, and closes their links.
  void release(const std::vector<File>& files);
  [[nodiscard]] std::vector<File> all() const;  // oldest first

  void keep(ProbedFile& file, std::vector<Link> links);
  std::vector<Link> take_links();

  // Readable when look() has something to do. It must be called every so often besides.
  [[nodiscard]] int descriptor() const { return watcher_ ? watcher_->descriptor() : -1; }
  enum class Looking : uint8_t { kAtNews, kAtAll, kWithoutPatience };
  // Whether there are changes to take. That of a file which may be unfinished waits until it is at rest.
  bool look(Looking how);
  std::optional<Change> take_change();
  // The paths whose change has not been taken, finished or not.
  [[nodiscard]] std::vector<std::string> changed_paths() const;
  // look() must not be called afterwards.
  void stop_watching();

 private:
  struct Path {
    FileVersion known;
    bool is_overwritten = false;  // then even the same size and time mean other contents
    FileVersion last_seen;
    uint64_t seen_since = 0;
  };

  void retire(const File& file);
  bool is_at_rest(const std::string& path, Path& state, const FileVersion& version, Looking how);

  mutable std::mutex mutex_;
  std::unique_ptr<FileWatcher> watcher_ = std::make_unique<FileWatcher>();
  std::vector<File> files_;
  std::vector<File> retired_;  // their links may still be closing
  std::map<std::string, Path> paths_;
  std::deque<Change> changes_;
};

}  // namespace sonde::runtime

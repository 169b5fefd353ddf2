#pragma once

#include <sys/inotify.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"

namespace sonde::runtime {

// Tells at once when a file is written to, or when a path may have come to lead to another file. It is only a
// hint: inotify has limits, and sees neither mounts nor other machines' writes, so its user must also poll.
class FileWatcher {
 public:
  // What is known of the file that a path has come to lead to.
  enum class State : uint8_t { kUnknown, kBeingWritten, kComplete };

  struct News {
    bool is_of_interest = false;
    std::set<int> written;  // answers of watch_contents()
  };

  FileWatcher() : inotify_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {}
  FileWatcher(const FileWatcher&) = delete;
  FileWatcher& operator=(const FileWatcher&) = delete;
  ~FileWatcher();

  [[nodiscard]] int descriptor() const { return inotify_.get(); }

  // Watches every directory and symbolic link on the way, too.
  void watch_path(const std::string& path);
  // For as long as the file exists, whatever becomes of its names. Negative if it cannot be watched.
  int watch_contents(const Fd& file);

  // Does not block.
  News read();

  [[nodiscard]] State state(const std::string& path) const { return paths_.at(path).state; }
  void forget_state(const std::string& path) { paths_.at(path).state = State::kUnknown; }

 private:
  struct Path {
    // Each is a watch, and the name in it that matters. The name is empty for the file itself.
    std::map<std::pair<int, std::string>, std::string> steps;  // to the path of that step
    State state = State::kUnknown;
  };

  void walk(const std::string& path, Path& watched);
  bool apply(const inotify_event& event, std::string_view name);

  Fd inotify_;
  std::map<std::string, Path> paths_;
};

}  // namespace sonde::runtime

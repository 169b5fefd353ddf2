#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "symbols/symbolizer.h"

namespace sonde::symbols {

// The names that a just-in-time compiler appends to /tmp/perf-PID.map.
class PerfMap {
 public:
  // Anyone can write to /tmp, so the file is believed only if it belongs to root or to one of the process's
  // `users`, who are asked for when there is a file.
  using Users = std::function<std::vector<uid_t>()>;
  explicit PerfMap(pid_t pid, Users users = {}) : pid_(pid), users_(std::move(users)) {}
  Symbol find(uint64_t address);

  // The two halves of find(), without the file. add() takes whole lines.
  void add(std::string lines);
  [[nodiscard]] Symbol search(uint64_t address) const;

 private:
  struct Entry {
    uint64_t size;
    std::string_view name;
  };

  [[nodiscard]] Fd open_if_believed(const std::string& path) const;
  void read_more();

  pid_t pid_;
  Users users_;
  std::string path_;
  Fd file_;
  uint64_t next_open_ = 0;
  off_t consumed_ = 0;
  std::deque<std::string> chunks_;  // the names point into these
  std::map<uint64_t, Entry> entries_;
};

}  // namespace sonde::symbols

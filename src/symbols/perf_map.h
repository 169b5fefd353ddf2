#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "base/fd.h"
#include "symbols/symbolizer.h"

namespace sonde::symbols {

// The names that a just-in-time compiler appends to /tmp/perf-PID.map.
class PerfMap {
 public:
  explicit PerfMap(pid_t pid) : pid_(pid) {}
  Symbol find(uint64_t address);

  // The two halves of find(), without the file. add() takes whole lines.
  void add(std::string lines);
  [[nodiscard]] Symbol search(uint64_t address) const;

 private:
  struct Entry {
    uint64_t size;
    std::string_view name;
  };

  void read_more();

  pid_t pid_;
  std::string path_;
  Fd file_;
  uint64_t next_open_ = 0;
  off_t consumed_ = 0;
  std::deque<std::string> chunks_;  // the names point into these
  std::map<uint64_t, Entry> entries_;
};

}  // namespace sonde::symbols

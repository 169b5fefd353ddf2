#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <memory>
#include "base/fd.h"
#include "base/file.h"
#include "symbols/jit_files.h"
#include "symbols/symbolizer.h"

namespace sonde::symbols {

// The names that a just-in-time compiler writes to /tmp/perf-PID.map, or to a jitdump file.
class PerfMap {
 public:
  // Anyone can write to /tmp, so the file is believed only if it belongs to root or to one of the process's
  // `users`, who are asked for when there is a file.
  using Users = std::function<std::vector<uid_t>()>;
  explicit PerfMap(pid_t pid, Users users = {}, std::shared_ptr<const JitFiles> files = nullptr)
      : pid_(pid), users_(std::move(users)), files_(std::move(files)) {}
  Symbol find(uint64_t address);
  // Many versions of a map have piled up, so it is better read afresh.
  [[nodiscard]] bool is_bloated() const;
  [[nodiscard]] bool is_empty() const { return entries_.empty(); }

  // The two halves of find(), without the file. add() takes whole lines.
  void add(std::string lines);
  [[nodiscard]] Symbol search(uint64_t address) const;

 private:
  struct Entry {
    uint64_t size;
    std::string_view name;
  };

  [[nodiscard]] Fd open_if_believed(const std::string& path) const;
  void open_map();
  [[nodiscard]] bool was_rewritten() const;
  void read_more();
  void read_dump();
  void insert(uint64_t start, Entry entry);

  pid_t pid_;
  Users users_;
  std::shared_ptr<const JitFiles> files_;
  std::string path_;
  Fd file_;
  uint64_t next_open_ = 0;
  std::optional<FileVersion> version_;  // when it was last read
  off_t consumed_ = 0;
  std::string last_consumed_;  // its last bytes
  off_t consumed_of_dump_ = 0;
  size_t kept_bytes_ = 0;
  std::deque<std::string> chunks_;  // the names point into these
  std::map<uint64_t, Entry> entries_;
};

}  // namespace sonde::symbols

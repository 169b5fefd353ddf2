#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include <memory>
#include "artifact/abi.h"
#include "symbols/address_space.h"
#include "symbols/file_registry.h"
#include "symbols/jit_files.h"
#include "symbols/report.h"

namespace sonde::symbols {

// The address spaces that processes have and had: a new one begins with each fork and each exec.
class ProcessHistory {
 public:
  explicit ProcessHistory(FileRegistry& files) : files_(files) {}

  void listen(MappingListener listener) { listener_ = std::move(listener); }
  // Reads a running process from /proc; reports about it will follow.
  void adopt(pid_t pid);
  // In the order of their times.
  void apply(const Report& report);
  // From now on no address space is known to be complete.
  void note_loss() { has_lost_reports_ = true; }

  // Reads /proc for a process that no report has mentioned. Valid until sweep().
  const AddressSpace& find(const abi::Image& image);
  // After a miss: reads /proc again if reports may not have told all. Returns whether it did.
  bool refresh(const abi::Image& image);

  // Whom the process has been seen to run as. If it was gone before anyone looked, whom its parent runs as.
  std::vector<uid_t> users(const abi::Image& image);

  // Null unless it compiles code as it runs.
  std::shared_ptr<const JitFiles> jit_files(const abi::Image& image) { return life_of(image)->second.jit; }

  void keep(const abi::Image& image);
  // Forgets each ended address space that has gone through two sweeps without keep().
  void sweep();
  [[nodiscard]] size_t ended_count() const { return ended_.size(); }
  [[nodiscard]] size_t size() const { return lives_.size(); }

 private:
  using Key = std::pair<pid_t, uint64_t>;  // and the time that it began
  struct Life {
    AddressSpace space;
    uint64_t next_refresh = 0;
    uint64_t wanted_in = 0;  // the last sweep that it was kept for, or that came before its end
    pid_t parent = 0;
    std::vector<uid_t> users;  // noted only where a perf map may matter
    std::shared_ptr<JitFiles> jit;
    bool is_followed = true;  // by reports; if false, it is one reading of /proc
    bool has_ended = false;
  };
  using Lives = std::map<Key, Life>;

  Lives::iterator at(pid_t pid, uint64_t time);
  Lives::iterator followed(pid_t pid, uint64_t time);
  Lives::iterator life_of(const abi::Image& image);
  void begin(const Report& report, Life life);
  void end(Lives::iterator life);
  void map(Lives::iterator life, const host::Region& region);
  static void note_jit_files(Lives::iterator life, const host::Region& region, const MappedFile* file);
  void note_users(Lives::iterator life);
  void read_maps(Lives::iterator life);
  bool may_still_run(Lives::iterator life);

  FileRegistry& files_;
  MappingListener listener_;
  Lives lives_;
  std::vector<Key> ended_;
  uint64_t sweeps_ = 0;
  bool has_lost_reports_ = false;
};

}  // namespace sonde::symbols

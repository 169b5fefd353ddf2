#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "artifact/abi.h"
#include "artifact/artifact.h"
#include "base/fd.h"
#include "base/mapping.h"
#include "base/options.h"
#include "host/host.h"
#include "runtime/console.h"
#include "runtime/load/plan.h"
#include "runtime/relocate/constants.h"

struct bpf_object;

namespace sonde::runtime {

struct CloseObject {
  void operator()(bpf_object* object) const;
};
using ObjectHandle = std::unique_ptr<bpf_object, CloseObject>;

// The bytes of a key in a table's BPF map.
inline size_t row_key_size(const artifact::HashTable& table) {
  return sizeof(abi::KeyTag) + ((size_t{table.key.size} + 7) / 8 * 8);
}

// A script's programs and maps in the kernel, and the memory that they share with this process.
class Object {
 public:
  struct Map {
    int fd = -1;  // -1 if the object has no such map
    uint32_t key_size = 0;
    uint32_t value_size = 0;
    uint32_t max_entries = 0;
    abi::MapCaller* caller = nullptr;
  };

  static Result<std::unique_ptr<Object>> load(const artifact::Artifact& artifact, const Constants& constants,
                                              const Options& options, host::Host& host, Console& console);

  [[nodiscard]] Use use(size_t program) const { return uses_[program]; }
  [[nodiscard]] int program_fd(size_t program) const { return programs_[program]; }
  [[nodiscard]] Map map(const std::string& name) const;

  // Runs a program on this thread, and gives what it returns.
  [[nodiscard]] Result<uint32_t> run(size_t program) const;

  [[nodiscard]] abi::State& state() const { return *state_.at<abi::State>(); }
  [[nodiscard]] abi::MapState& map_state(size_t map) const {
    return *state_.at<abi::MapState>(sizeof(abi::State) + (map * sizeof(abi::MapState)));
  }
  // Empty if no program sleeps.
  [[nodiscard]] std::span<abi::Sleepers> sleepers() const {
    return {sleepers_.at<abi::Sleepers>(), sleepers_.size() / sizeof(abi::Sleepers)};
  }
  [[nodiscard]] uint64_t loss_counter(size_t index) const {
    return shared(*counters_.at<uint64_t>(index * sizeof(uint64_t))).load(std::memory_order_relaxed);
  }
  [[nodiscard]] size_t direct_rows() const {
    return direct_row_size_ == 0 ? 0 : direct_.size() / direct_row_size_;
  }
  [[nodiscard]] std::span<uint64_t> direct_row(size_t row) const {
    return {direct_.at<uint64_t>(row * direct_row_size_), direct_row_size_ / sizeof(uint64_t)};
  }
  // Empty if no program follows processes.
  [[nodiscard]] std::span<uint64_t> followed() const {
    return {followed_.at<uint64_t>(), followed_.size() / sizeof(uint64_t)};
  }
  // Null for a site that has none.
  [[nodiscard]] abi::Ticks* ticks(size_t site) const {
    return site < ticks_.size() / sizeof(abi::Ticks) ? ticks_.at<abi::Ticks>(site * sizeof(abi::Ticks))
                                                     : nullptr;
  }

 private:
  [[nodiscard]] Result<> check_tables(const artifact::Artifact& artifact) const;
  Result<> share_memory(const artifact::Artifact& artifact);
  [[nodiscard]] Result<Mapping> share_global(const std::string& name, size_t size) const;
  [[nodiscard]] Result<> fill_tables(const artifact::Artifact& artifact, const Constants& constants) const;

  ObjectHandle handle_;
  std::vector<Use> uses_;
  std::vector<int> programs_;
  Mapping state_;
  Mapping sleepers_;
  Mapping counters_;
  Mapping map_caller_;
  Mapping direct_;
  Mapping followed_;
  Mapping ticks_;
  size_t direct_row_size_ = 0;
};

}  // namespace sonde::runtime

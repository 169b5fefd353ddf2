#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "arch/prologue.h"
#include "artifact/artifact.h"
#include "base/options.h"
#include "host/host.h"
#include "runtime/attach/probed_files.h"
#include "runtime/load/object.h"

namespace sonde::runtime {

// Moves user probes to cheaper instructions just before they are attached, so that it is always done for the
// very file and kernel. The probes on one instruction move together or not at all, and pass no other probe,
// which keeps them in order.
class Mover {
 public:
  Mover(const artifact::Config& config, const Options& options, const Object& object)
      : config_(config), options_(options), object_(object) {}

  // Sets the `move` of the sites and waypoints in the batches that are new since the last call.
  void place(std::span<const ProbedFiles::File> files, host::Host& host);

  // For -v: where the probes at that place went, or why they stay although it is dear. Otherwise empty.
  [[nodiscard]] std::string describe(const FileVersion& file, uint64_t file_offset) const;

 private:
  void place(ProbedFile& file, const host::Binary& binary, host::Host& host);
  // Of abi::kMoves, for a program that restores those registers; nothing if it cannot be added.
  std::optional<uint16_t> row_for(const arch::Prologue& skipped, const artifact::Movable& needs);

  const artifact::Config& config_;
  const Options& options_;
  const Object& object_;
  std::map<std::vector<std::tuple<uint8_t, uint8_t, int32_t>>, uint16_t> rows_;
  std::map<std::tuple<uint64_t, uint64_t, uint64_t>, std::string> notes_;  // by device, inode and offset
};

}  // namespace sonde::runtime

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "output/data/snapshot.h"
#include "runtime/collect/ring.h"
#include "runtime/unwind/stack_table.h"
#include "symbols/symbolizer.h"

namespace sonde::runtime {

bool has_user_addresses(const artifact::Map& map);

// Frees the ended address spaces and the unwound stacks that no value names, and only those.
//
// An address space must be missing from two sweeps in a row, and the second waits until the ring has been
// read up to the first. That covers the values that are in the ring, or that a probe moves between maps.
class GarbageCollector {
 public:
  using Roots = std::function<Result<>(const output::ValueVisitor& keep)>;

  GarbageCollector(symbols::Symbolizer& symbolizer, StackTable& stacks, const Ring& ring)
      : symbolizer_(symbolizer), stacks_(stacks), ring_(ring) {}

  // `roots` shows `keep` every value that may yet be printed.
  Result<> sweep_if_due(const Roots& roots);

 private:
  static constexpr size_t kLeastGrowth = 256;

  [[nodiscard]] size_t sweepable() const { return symbolizer_.ended_count() + stacks_.size(); }
  void keep(output::Value leaf);

  symbols::Symbolizer& symbolizer_;
  StackTable& stacks_;
  const Ring& ring_;
  size_t due_at_ = kLeastGrowth;
  uint64_t ring_position_ = 0;
};

}  // namespace sonde::runtime

#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "artifact/layout.h"
#include "output/data/names.h"
#include "symbols/symbolizer.h"

namespace sonde::runtime {

// Where a value of this layout holds the ids of stack samples.
std::vector<uint32_t> sample_id_offsets(const artifact::Layout& layout);

// The stacks that were unwound from samples. Every sample has an id of its own; equal stacks share a
// lasting id, which is what user space keeps.
class StackTable {
 public:
  explicit StackTable(symbols::Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  // The arguments of an Action::Kind::kStackSample. A sample may be given twice.
  void add_sample(std::string_view arguments);

  // These take either kind of id. The lasting id of a sample that was lost is 0.
  [[nodiscard]] uint64_t lasting_id(uint64_t id) const;
  [[nodiscard]] const output::UnwoundStack* find(uint64_t id) const;

  void forget_samples(uint64_t up_to, const std::unordered_set<uint64_t>& still_used);

  [[nodiscard]] size_t size() const { return stacks_.size(); }
  void keep(uint64_t id);
  // Forgets the stacks that no sample names and that were not kept since the last sweep, and keeps the
  // address spaces of the others.
  void sweep();

 private:
  struct Order {
    bool operator()(const output::UnwoundStack& a, const output::UnwoundStack& b) const;
  };
  struct Entry {
    const output::UnwoundStack* stack;
    bool is_kept = false;
  };

  symbols::Symbolizer& symbolizer_;
  std::unordered_map<uint64_t, uint64_t> samples_;
  std::map<output::UnwoundStack, uint64_t, Order> ids_;
  std::unordered_map<uint64_t, Entry> stacks_;
  uint64_t last_id_ = 0;
};

}  // namespace sonde::runtime

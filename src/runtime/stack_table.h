#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "artifact/layout.h"
#include "output/key_index.h"
#include "output/names.h"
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

  [[nodiscard]] size_t sample_count() const { return samples_.size(); }
  void forget_samples(uint64_t up_to, const std::unordered_set<uint64_t>& still_used);

 private:
  symbols::Symbolizer& symbolizer_;
  std::unordered_map<uint64_t, uint64_t> samples_;
  output::KeyIndex index_;
  std::deque<output::UnwoundStack> stacks_;
};

}  // namespace sonde::runtime

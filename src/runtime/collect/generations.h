#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_set>
#include <vector>

#include "artifact/map.h"
#include "output/data/snapshot.h"
#include "runtime/load/object.h"
#include "runtime/unwind/stack_table.h"

namespace sonde::runtime {

// The rows of one script map, generation by generation: those in the kernel, and those that have been
// taken out of it. MapStore decides when it is safe to take them, and its header explains the words.
class Generations {
 public:
  // `read_pending_samples` makes sure that `stacks` knows every sample that has been sent.
  Generations(const artifact::Map& map, size_t index, const Object& object, StackTable& stacks,
              std::function<void()> read_pending_samples);

  [[nodiscard]] const artifact::Map& map() const { return map_; }
  [[nodiscard]] bool is_direct() const { return map_.tables.empty(); }
  [[nodiscard]] uint64_t current() const { return shared(state_.generation).load(); }
  // Ends the current generation, and gives its number.
  uint64_t raise() { return shared(state_.generation).fetch_add(1); }

  // What a generation holds so far. It changes nothing.
  Result<output::Snapshot> read(uint64_t generation);
  // Adds to a generation's rows from the kernel those that have been moved out of it.
  void complete(uint64_t generation, output::Snapshot& rows);
  // Takes every generation before `end` out of the kernel. No program may be using them.
  Result<> take_before(uint64_t end);
  // A direct map has one set of cells, which goes to whichever generation is taken next.
  void take_direct(uint64_t generation);
  // The rows of a generation that has been taken.
  output::Snapshot& taken(uint64_t generation);
  void drop_before(uint64_t end) { held_.erase(held_.begin(), held_.lower_bound(end)); }

  // Gives the generation after a taken one its keys, with zero values. Says how many found no room.
  uint64_t carry_keys(uint64_t generation);
  // A program has zeroed the generation's rows in the kernel. That ends an interval, though no generation.
  void note_zeroed(uint64_t generation);

  // The keys and plain values of every generation, wherever they are.
  Result<> visit_values(const output::ValueVisitor& visit) const;

  [[nodiscard]] bool has_samples() const { return has_samples_; }
  // Takes the rows whose keys are samples up to `last`, and notes the samples that remain in the kernel.
  Result<> take_sampled(uint64_t last, std::unordered_set<uint64_t>& still_used);
  // Writes the current rows anew, with frames in the place of each sample. No program may be running. Says
  // how many found no room.
  Result<uint64_t> put_stacks_back();

 private:
  using Chooser = std::function<bool(size_t table, std::string_view key, std::string_view value)>;
  Result<> take_rows(const Chooser& chosen);
  [[nodiscard]] uint64_t generation_of(std::string_view key) const;
  void add_direct_cells(output::Snapshot& rows, bool take);
  void name_stacks(output::Snapshot& rows);

  const artifact::Map& map_;
  const Object& object_;
  abi::MapState& state_;
  StackTable& stacks_;
  std::function<void()> read_pending_samples_;
  std::vector<Object::Map> tables_;
  bool has_samples_ = false;
  bool direct_key_kept_ = false;  // zero() has left a direct map with a row of zeros
  uint64_t taken_before_ = 0;
  uint64_t zeroed_in_place_ = 0;
  std::map<uint64_t, output::Snapshot> held_;
};

}  // namespace sonde::runtime

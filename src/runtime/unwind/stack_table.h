#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "artifact/action.h"
#include "output/data/names.h"
#include "output/data/value.h"
#include "runtime/unwind/tables.h"
#include "symbols/python/code.h"
#include "symbols/symbolizer.h"

namespace sonde::runtime {

// What the words of unwound stacks refer to: the stacks that were unwound here from copies, and Python's
// code. Every copy has an id of its own; equal stacks share a lasting id.
class StackTable {
 public:
  explicit StackTable(symbols::Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  // They get the table of each file that a copied stack passes through.
  void keep_up(std::shared_ptr<UnwindTables> tables) { tables_ = std::move(tables); }
  // The arguments of an action that ActionTraits::describes_stacks. A record may be given twice.
  void add(const artifact::Action& action, std::string_view arguments);
  // How many of the copies were not enough for a whole stack.
  [[nodiscard]] uint64_t cut_count() const { return cut_count_; }

  // It takes either kind of id.
  [[nodiscard]] const output::UnwoundStack* find(uint64_t id) const;
  // For Snapshot::replace_samples().
  [[nodiscard]] std::string replacement(output::Value stack) const;
  [[nodiscard]] output::PythonFrame python_frame(uint64_t word) const;

  void forget_samples(uint64_t up_to, const std::unordered_set<uint64_t>& still_used);

  [[nodiscard]] size_t size() const { return stacks_.size() + code_.size(); }
  void keep(output::Value stack);
  // Forgets the stacks that no sample names and that were not kept since the last sweep, and keeps the
  // address spaces of the others. Code goes once it has been neither kept nor sent for two sweeps.
  void sweep();

 private:
  struct Order {
    bool operator()(const output::UnwoundStack& a, const output::UnwoundStack& b) const;
  };
  struct Entry {
    const output::UnwoundStack* stack;
    bool is_kept = false;
  };
  struct Code {
    symbols::PythonCode code;
    uint64_t wanted_in = 0;  // the number of a sweep
  };

  void add_sample(const artifact::Layout& wanted, std::string_view arguments);
  void add_code(const abi::PythonCode& described);
  symbols::MemoryCopy take_copy(uint64_t owner);
  [[nodiscard]] uint64_t lasting_id(uint64_t id) const;
  void keep_stack(uint64_t id);
  void keep_code(uint64_t word);

  symbols::Symbolizer& symbolizer_;
  std::shared_ptr<UnwindTables> tables_;
  std::map<uint64_t, symbols::MemoryCopy> copies_;  // by owner, until its record comes
  std::unordered_map<uint64_t, uint64_t> samples_;
  std::map<output::UnwoundStack, uint64_t, Order> ids_;
  std::unordered_map<uint64_t, Entry> stacks_;
  std::unordered_map<uint64_t, Code> code_;
  uint64_t last_id_ = 0;
  uint64_t sweeps_ = 0;
  uint64_t cut_count_ = 0;
};

}  // namespace sonde::runtime

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "output/data/aggregate.h"
#include "output/data/snapshot.h"
#include "output/print/value_printer.h"

namespace sonde::output {

// The rows of a snapshot as they are shown: merged where they look the same, and in rising order of
// their value (the first column's, for a table) and then of their key.
class Rows {
 public:
  // A `top` above zero keeps only that many, the greatest. `snapshot` must outlive this.
  Rows(const Snapshot& snapshot, ValuePrinter& values, uint64_t top = 0);

  void reverse();
  // Sorted rows lie all over memory: a loop over many calls this, to have the next ones fetched early.
  void look_ahead(size_t row) const {
    constexpr size_t kDistance = 16;
    if (row + kDistance >= size()) return;
    __builtin_prefetch(snapshot().cells(order_[row + kDistance]).data());
    snapshot().prefetch_key(order_[row + kDistance]);
    __builtin_prefetch(snapshot().key(order_[row + (kDistance / 2)]).data());
  }

  [[nodiscard]] const artifact::Map& map() const { return original_->map(); }
  [[nodiscard]] size_t size() const { return order_.size(); }
  // With those that `top` left out.
  [[nodiscard]] size_t full_size() const { return snapshot().size(); }
  [[nodiscard]] Value key(size_t row) const {
    return {snapshot().key_layout(order_[row]), snapshot().key(order_[row])};
  }
  [[nodiscard]] Value value(size_t row) const { return {map().value, snapshot().value(order_[row])}; }
  [[nodiscard]] Aggregate aggregate(size_t row, const artifact::Column& column) const {
    return {snapshot(), order_[row], column};
  }
  void add_to(Snapshot& other, size_t row, std::string_view key) const {
    other.add_row_of(snapshot(), order_[row], key);
  }
  [[nodiscard]] Snapshot to_snapshot() const { return snapshot().selected(order_); }

 private:
  [[nodiscard]] const Snapshot& snapshot() const { return merged_ ? *merged_ : *original_; }

  const Snapshot* original_;
  std::optional<Snapshot> merged_;
  std::vector<uint32_t> order_;
};

// A record of aggregations.
inline bool is_table(const artifact::Map& map) {
  return !map.columns.empty() && !map.columns[0].name.empty();
}

bool has_stack_key(const artifact::Map& map);

// The parts of a key that are columns of a table or labels of a metric.
inline size_t key_part_count(Value key) {
  return key.has_parts() && key.kind() != artifact::Layout::Kind::kArray ? key.part_count() : 1;
}
inline Value key_part(Value key, size_t index) {
  return key.has_parts() && key.kind() != artifact::Layout::Kind::kArray ? key.part(index) : key;
}
// A record's field; otherwise "key", or "key0", "key1", ...
std::string key_part_name(const artifact::Layout& key, size_t index);

}  // namespace sonde::output

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <string>
#include "artifact/map.h"
#include "output/data/key_index.h"
#include "output/data/value.h"

namespace sonde::output {

using ValueVisitor = std::function<void(Value)>;

// The contents of a script's map at one time, with the shards and pages of each key added up.
// It can be copied. `map` must outlive it.
class Snapshot {
 public:
  struct Page {
    uint32_t number = 0;
    std::vector<uint64_t> cells;

    [[nodiscard]] std::string_view bytes() const;
  };

  explicit Snapshot(const artifact::Map& map);

  // How often the map had been cleared or zeroed. A snapshot includes the earlier ones of the same interval.
  uint64_t interval = 0;

  void reserve(size_t rows);
  // A row as it lies in the BPF map of map.tables[table]: `key` begins with its abi::KeyTag, whose
  // generation is ignored.
  void add_row(uint32_t table, std::string_view key, std::string_view value);
  // The cell_count() cells of a map without tables: those of one CPU, or their sums. This makes
  // the row exist, so do not call it for a map that was never written.
  void add_direct(std::span<const uint64_t> cells);
  // Makes the row of a map without keys exist.
  void add_zeros() { find_or_add(0, {}); }
  // Aggregations and counters add up; for other maps the values of `later` win.
  void merge(const Snapshot& later);
  // Keeps the keys.
  void zero();
  // Merges a row of another snapshot, whose values are of the same kind, into the row of `key`.
  void add_row_of(const Snapshot& other, size_t row, std::string_view key) {
    absorb(find_or_add(0, key), other, row);
  }
  // Replaces the bytes of each stack that has a sample_id(), in keys and values. Rows whose keys become equal
  // are merged in the order of their ids, and those without one last, so that the latest assignment wins.
  void replace_samples(const std::function<std::string(Value stack)>& replacement);

  [[nodiscard]] const artifact::Map& map() const { return *map_; }
  [[nodiscard]] size_t size() const { return keys_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  [[nodiscard]] const artifact::Layout& key_layout(size_t row) const;
  [[nodiscard]] std::string_view key(size_t row) const { return keys_.key(row); }
  void prefetch_key(size_t row) const { keys_.prefetch(row); }
  // The bytes of a plain value, or of an aggregation's page 0.
  [[nodiscard]] std::string_view value(size_t row) const;
  // For an aggregation: page 0, and the others in ascending order.
  [[nodiscard]] std::span<const uint64_t> cells(size_t row) const {
    return {cells_.data() + (row * row_cells_), row_cells_};
  }
  [[nodiscard]] std::span<const Page> pages(size_t row) const;

  // Each key, and each plain value.
  void visit_values(const ValueVisitor& visit) const;

  // A copy in which the rows with equal `group[row]` are one, under the key of the first.
  [[nodiscard]] Snapshot grouped(std::span<const uint32_t> group) const;

  // A copy with only these rows.
  [[nodiscard]] Snapshot selected(std::span<const uint32_t> rows) const;

  // A copy that belongs to `narrowed`, which is map() with some of its columns left out.
  [[nodiscard]] Snapshot narrowed_to(const artifact::Map& narrowed) const;

 private:
  size_t find_or_add(uint32_t table, std::string_view key);
  void absorb(size_t row, const Snapshot& other, size_t other_row);
  void add_cells(size_t row, std::string_view value);
  void add_page(size_t row, uint32_t number, std::string_view value);

  const artifact::Map* map_;
  size_t row_cells_;
  KeyIndex keys_;
  std::vector<uint64_t> cells_;
  std::vector<std::vector<Page>> pages_;  // only as far as the last row that has any
};

}  // namespace sonde::output

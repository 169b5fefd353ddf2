#include "runtime/collect/generations.h"

#include <algorithm>

#include "base/bytes.h"
#include "runtime/collect/map_batches.h"

namespace sonde::runtime {
namespace {

using Kind = artifact::Layout::Kind;

// In a bundle of format 1, the keys of rows that have been taken mean nothing to a program.
bool holds_sample_id(const artifact::Layout& layout) {
  return layout.is_sample_id() ||
         std::ranges::any_of(layout.fields, holds_sample_id, &artifact::Layout::Field::layout);
}

std::vector<uint64_t> sample_ids(output::Value value) {
  std::vector<uint64_t> ids;
  output::for_each_leaf(value, [&](output::Value leaf) {
    // Rows without a sample may share the id 0, so programs may be writing to them.
    if (const uint64_t id = leaf.sample_id().value_or(0); id != 0) ids.push_back(id);
  });
  return ids;
}

uint32_t table_of(const output::Snapshot& rows, size_t row) {
  return rows.map().has_key && &rows.key_layout(row) != &rows.map().tables.front().key ? 1 : 0;
}

std::string key_in_kernel(const output::Snapshot& rows, size_t row, abi::KeyTag tag) {
  std::string key = std::string(bytes_of(tag)).append(rows.key(row));
  key.resize(row_key_size(rows.map().tables[table_of(rows, row)]));
  return key;
}

}  // namespace

Generations::Generations(const artifact::Map& map, size_t index, const Object& object, StackTable& stacks,
                         std::function<void()> read_pending_samples)
    : map_(map),
      object_(object),
      state_(object.map_state(index)),
      stacks_(stacks),
      read_pending_samples_(std::move(read_pending_samples)),
      has_samples_(output::holds(map.value, Kind::kUnwoundStack)) {
  for (const artifact::HashTable& table : map.tables) {
    tables_.push_back(object.map(table.bpf_name));
    has_samples_ |= output::holds(table.key, Kind::kUnwoundStack);
  }
}

// A key has only the low half of its generation, which cannot be later than the current one.
uint64_t Generations::generation_of(std::string_view key) const {
  const uint64_t latest = current();
  return latest - (static_cast<uint32_t>(latest) - read_as<abi::KeyTag>(key).generation);
}

void Generations::name_stacks(output::Snapshot& rows) {
  if (!has_samples_) return;
  read_pending_samples_();
  rows.replace_samples(std::bind_front(&StackTable::replacement, &stacks_));
}

void Generations::add_direct_cells(output::Snapshot& rows, bool take) {
  std::vector<uint64_t> sums(cell_count(map_.columns.front()));
  for (size_t row = 0; row < object_.direct_rows(); ++row) {
    const std::span<uint64_t> cells = object_.direct_row(row);
    for (size_t i = 0; i < sums.size() && map_.direct_cell + i < cells.size(); ++i) {
      const std::atomic_ref<uint64_t> cell = shared(cells[map_.direct_cell + i]);
      const uint64_t value = cell.load();
      sums[i] += take && value != 0 ? cell.exchange(0) : value;
    }
  }
  if (direct_key_kept_ || std::ranges::any_of(sums, [](uint64_t sum) { return sum != 0; }))
    rows.add_direct(sums);
}

Result<output::Snapshot> Generations::read(uint64_t generation) {
  output::Snapshot rows(map_);
  if (is_direct()) add_direct_cells(rows, false);
  for (uint32_t table = 0; table < tables_.size(); ++table) {
    TRY(read_rows(tables_[table], [&](std::string_view key, std::string_view value) {
      if (read_as<abi::KeyTag>(key).generation == static_cast<uint32_t>(generation))
        rows.add_row(table, key, value);
    }));
  }
  complete(generation, rows);
  return rows;
}

void Generations::complete(uint64_t generation, output::Snapshot& rows) {
  name_stacks(rows);
  if (const auto held = held_.find(generation); has_samples_ && held != held_.end()) {
    output::Snapshot all = held->second;
    all.merge(rows);
    rows = std::move(all);
  }
  rows.interval = generation + zeroed_in_place_;
}

Result<> Generations::take_rows(const Chooser& chosen) {
  std::map<uint64_t, output::Snapshot> found;
  for (uint32_t table = 0; table < tables_.size(); ++table) {
    std::string keys;
    TRY(read_rows(tables_[table], [&](std::string_view key, std::string_view value) {
      if (!chosen(table, key, value)) return;
      found.try_emplace(generation_of(key), map_).first->second.add_row(table, key, value);
      keys += key;
    }));
    TRY(delete_rows(tables_[table], keys));
  }
  for (auto& [generation, rows] : found) {
    name_stacks(rows);
    if (const auto held = held_.find(generation); held != held_.end()) {
      held->second.merge(rows);
    } else {
      held_.emplace(generation, std::move(rows));
    }
  }
  return {};
}

Result<> Generations::take_before(uint64_t end) {
  if (end <= taken_before_) return {};
  TRY(take_rows([&](size_t, std::string_view key, std::string_view) { return generation_of(key) < end; }));
  taken_before_ = end;
  shared(state_.sharded_rows).store(0);
  return {};
}

output::Snapshot& Generations::taken(uint64_t generation) {
  output::Snapshot& rows = held_.try_emplace(generation, map_).first->second;
  rows.interval = generation + zeroed_in_place_;
  return rows;
}

void Generations::take_direct(uint64_t generation) {
  add_direct_cells(taken(generation), true);
  direct_key_kept_ = false;
}

uint64_t Generations::carry_keys(uint64_t generation) {
  const output::Snapshot& rows = taken(generation);
  if (is_direct()) {
    direct_key_kept_ = !rows.empty();
    return 0;
  }
  const abi::KeyTag tag{.generation = static_cast<uint32_t>(generation + 1)};
  const bool stays_here = generation + 1 < taken_before_ || holds_sample_id(map_.tables.front().key);
  output::Snapshot zeros(map_);
  uint64_t without_room = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    const uint32_t table = table_of(rows, row);
    const std::string key = key_in_kernel(rows, row, tag);
    if (stays_here) {
      zeros.add_row(table, key, std::string(map_.value_size, '\0'));
    } else if (!add_row(tables_[table], key)) {
      ++without_room;
    }
  }
  if (stays_here) {
    zeros.merge(taken(generation + 1));
    taken(generation + 1) = std::move(zeros);
  }
  return without_room;
}

void Generations::note_zeroed(uint64_t generation) {
  ++zeroed_in_place_;
  if (const auto held = held_.find(generation); has_samples_ && held != held_.end()) held->second.zero();
}

Result<> Generations::visit_values(const output::ValueVisitor& visit) const {
  for (size_t table = 0; table < tables_.size(); ++table) {
    TRY(read_rows(tables_[table], [&](std::string_view key, std::string_view value) {
      visit({map_.tables[table].key, slice(key, sizeof(abi::KeyTag))});
      if (map_.columns.empty()) visit({map_.value, value});
    }));
  }
  for (const auto& [generation, rows] : held_) rows.visit_values(visit);
  return {};
}

Result<> Generations::take_sampled(uint64_t last, std::unordered_set<uint64_t>& still_used) {
  return take_rows([&](size_t table, std::string_view key, std::string_view value) {
    const std::vector<uint64_t> in_key =
        sample_ids({map_.tables[table].key, slice(key, sizeof(abi::KeyTag))});
    if (!in_key.empty() && std::ranges::max(in_key) <= last) return true;
    still_used.insert(in_key.begin(), in_key.end());
    for (const uint64_t id : sample_ids({map_.value, value})) still_used.insert(id);
    return false;
  });
}

Result<uint64_t> Generations::put_stacks_back() {
  if (!has_samples_) return 0;
  const uint64_t generation = current();
  TRY(take_rows(
      [&](size_t, std::string_view key, std::string_view) { return generation_of(key) == generation; }));
  const output::Snapshot rows = std::move(taken(generation));
  held_.erase(generation);
  uint64_t without_room = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto put = [&](uint32_t page, std::string_view value) {
      const abi::KeyTag tag{.generation = static_cast<uint32_t>(generation),
                            .page = static_cast<uint16_t>(page)};
      if (!add_row(tables_[table_of(rows, row)], key_in_kernel(rows, row, tag), value)) ++without_room;
    };
    for (const output::Snapshot::Page& page : rows.pages(row)) put(page.number, page.bytes());
    put(0, rows.value(row));
  }
  return without_room;
}

}  // namespace sonde::runtime

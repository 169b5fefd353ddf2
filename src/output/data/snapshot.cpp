#include "output/data/snapshot.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "artifact/abi.h"
#include "output/data/value.h"

namespace sonde::output {

namespace {

using artifact::Column;
using artifact::IntervalCells;
using artifact::Layout;

size_t cells_in_row(const artifact::Map& map) {
  if (map.columns.empty()) return (size_t{map.value.size} + 7) / 8;
  size_t count = 0;
  for (const Column& column : map.columns) {
    count = std::max<size_t>(count, size_t{column.first_cell} + artifact::cell_count(column));
  }
  return count;
}

std::string_view bytes_of(std::span<const uint64_t> cells) {
  return {reinterpret_cast<const char*>(cells.data()), cells.size_bytes()};
}

// Keys are mostly the padding of their strings and stacks.
std::string_view without_padding(std::string_view key) {
  size_t size = key.size();
  while (size > 0) {
    const size_t word = (size - 1) & ~size_t{7};
    if (read_as<uint64_t>(key, word) != 0) break;
    size = word;
  }
  return key.substr(0, size);
}

const Column* series_with_page(const artifact::Map& map, uint32_t page) {
  for (const Column& column : map.columns) {
    if (artifact::storage_of(column).has_intervals && page - column.first_page < column.intervals)
      return &column;
  }
  return nullptr;
}

uint64_t latest_stack_id(Value key) {
  uint64_t latest = 0;
  for_each_leaf(key, [&](Value leaf) {
    if (leaf.kind() == Layout::Kind::kUnwoundStack) latest = std::max(latest, read_as<uint64_t>(leaf.bytes));
  });
  return latest;
}

std::string with_stacks_replaced(const Layout& layout, std::string_view bytes,
                                 const std::function<uint64_t(uint64_t)>& replacement) {
  std::string copy(bytes);
  copy.resize(std::max<size_t>(copy.size(), (size_t{layout.size} + 7) & ~size_t{7}));
  for_each_leaf({layout, copy}, [&](Value leaf) {
    if (leaf.kind() != Layout::Kind::kUnwoundStack || leaf.bytes.size() < sizeof(uint64_t)) return;
    const uint64_t id = replacement(read_as<uint64_t>(leaf.bytes));
    std::memcpy(&copy[leaf.bytes.data() - copy.data()], &id, sizeof(id));
  });
  return copy;
}

}  // namespace

std::string_view Snapshot::Page::bytes() const { return bytes_of(std::span<const uint64_t>(cells)); }

Snapshot::Snapshot(const artifact::Map& map) : map_(&map), row_cells_(cells_in_row(map)) {}

void Snapshot::reserve(size_t rows) {
  keys_.reserve(rows);
  cells_.reserve(rows * row_cells_);
}

size_t Snapshot::find_or_add(uint32_t table, std::string_view key) {
  const size_t row = keys_.insert(table, without_padding(key));
  cells_.resize(keys_.size() * row_cells_);
  return row;
}

void Snapshot::add_row(uint32_t table, std::string_view key, std::string_view value) {
  if (table >= map_->tables.size()) return;
  const uint32_t page = read_as<abi::KeyTag>(key).page;
  const size_t row = find_or_add(table, map_->has_key ? slice(key, sizeof(abi::KeyTag)) : "");
  if (page == 0 && series_with_page(*map_, page) == nullptr) {
    add_cells(row, value);
  } else {
    add_page(row, page, value);
  }
}

void Snapshot::add_direct(std::span<const uint64_t> cells) { add_cells(find_or_add(0, ""), bytes_of(cells)); }

void Snapshot::add_cells(size_t row, std::string_view value) {
  uint64_t* const cells = cells_.data() + (row * row_cells_);
  if (map_->columns.empty()) {
    for (size_t i = 0; i < row_cells_; ++i) {
      cells[i] = read_as<uint64_t>(value, i * 8) + (map_->is_accumulator ? cells[i] : 0);
    }
  }
  for (const Column& column : map_->columns) {
    const size_t first_bucket = column.first_cell + artifact::scalar_cell_count(column);
    const size_t end = column.first_cell + artifact::cell_count(column);
    artifact::storage_of(column).merge({cells + column.first_cell, cells + first_bucket},
                                       slice(value, size_t{column.first_cell} * 8));
    for (size_t i = first_bucket; i < end; ++i) cells[i] += read_as<uint64_t>(value, i * 8);
  }
}

void Snapshot::add_page(size_t row, uint32_t number, std::string_view value) {
  if (pages_.size() <= row) pages_.resize(row + 1);
  const Column* const series = series_with_page(*map_, number);
  auto page = std::ranges::lower_bound(pages_[row], number, {}, &Page::number);
  if (page == pages_[row].end() || page->number != number) {
    const size_t size = series != nullptr ? sizeof(IntervalCells) / 8 : abi::kBucketsPerPage;
    page = pages_[row].insert(page, {.number = number, .cells = std::vector<uint64_t>(size)});
  }
  if (series != nullptr) {
    const IntervalCells both = artifact::merge_intervals(*series, read_as<IntervalCells>(page->bytes()),
                                                         read_as<IntervalCells>(value));
    std::memcpy(page->cells.data(), &both, sizeof(both));
    return;
  }
  for (size_t i = 0; i < page->cells.size(); ++i) page->cells[i] += read_as<uint64_t>(value, i * 8);
}

void Snapshot::absorb(size_t row, const Snapshot& other, size_t other_row) {
  add_cells(row, other.value(other_row));
  for (const Page& page : other.pages(other_row)) add_page(row, page.number, page.bytes());
}

void Snapshot::merge(const Snapshot& later) {
  for (size_t row = 0; row < later.size(); ++row) {
    absorb(find_or_add(later.keys_.tag(row), later.key(row)), later, row);
  }
}

void Snapshot::zero() {
  std::ranges::fill(cells_, 0);
  pages_.clear();
}

void Snapshot::replace_unwound_stacks(const std::function<uint64_t(uint64_t)>& replacement) {
  const bool in_values = map_->columns.empty() && holds(map_->value, Layout::Kind::kUnwoundStack);
  const bool in_keys = std::ranges::any_of(
      map_->tables, [](const auto& table) { return holds(table.key, Layout::Kind::kUnwoundStack); });
  if (!in_keys && !in_values) return;

  std::vector<size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  if (map_->columns.empty() && !map_->is_accumulator)
    std::ranges::sort(order, {}, [&](size_t row) { return latest_stack_id({key_layout(row), key(row)}); });
  Snapshot replaced(*map_);
  for (const size_t row : order) {
    const size_t to =
        replaced.find_or_add(keys_.tag(row), with_stacks_replaced(key_layout(row), key(row), replacement));
    if (in_values) {
      replaced.add_cells(to, with_stacks_replaced(map_->value, value(row), replacement));
    } else {
      replaced.absorb(to, *this, row);
    }
  }
  *this = std::move(replaced);
}

void Snapshot::visit_values(const ValueVisitor& visit) const {
  for (size_t row = 0; row < size(); ++row) {
    visit({key_layout(row), key(row)});
    if (map_->columns.empty()) visit({map_->value, value(row)});
  }
}

Snapshot Snapshot::grouped(std::span<const uint32_t> group) const {
  constexpr size_t kUnseen = SIZE_MAX;
  Snapshot result(*map_);
  std::vector<size_t> row_of_group;
  for (size_t row = 0; row < size(); ++row) {
    if (group[row] >= row_of_group.size()) row_of_group.resize(group[row] + 1, kUnseen);
    size_t& to = row_of_group[group[row]];
    if (to == kUnseen) to = result.find_or_add(keys_.tag(row), key(row));
    result.absorb(to, *this, row);
  }
  return result;
}

Snapshot Snapshot::selected(std::span<const uint32_t> rows) const {
  Snapshot result(*map_);
  for (const uint32_t row : rows) result.absorb(result.find_or_add(keys_.tag(row), key(row)), *this, row);
  return result;
}

Snapshot Snapshot::narrowed_to(const artifact::Map& narrowed) const {
  Snapshot copy = *this;
  copy.map_ = &narrowed;
  return copy;
}

const Layout& Snapshot::key_layout(size_t row) const {
  static const Layout no_key;
  return map_->has_key && !map_->tables.empty() ? map_->tables[keys_.tag(row)].key : no_key;
}

std::string_view Snapshot::value(size_t row) const { return bytes_of(cells(row)); }

std::span<const Snapshot::Page> Snapshot::pages(size_t row) const {
  if (row >= pages_.size()) return {};
  return pages_[row];
}

}  // namespace sonde::output

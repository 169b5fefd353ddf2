#include "output/data/snapshot.h"

#include <algorithm>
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

std::optional<uint64_t> latest_sample_id(Value value) {
  std::optional<uint64_t> latest;
  for_each_leaf(value, [&](Value leaf) { latest = std::max(latest, leaf.sample_id()); });
  return latest;
}

// `layout` is the value's own, or differs only in that some parts are longer.
std::string with_samples_replaced(Value value, const Layout& layout,
                                  const std::function<std::string(Value)>& replacement) {
  std::vector<Value> leaves;
  for_each_leaf(value, [&](Value leaf) { leaves.push_back(leaf); });
  std::string copy(&layout == &value.layout ? value.bytes : "");
  copy.resize(std::max<size_t>(copy.size(), (size_t{layout.size} + 7) & ~size_t{7}));
  size_t index = 0;
  for_each_leaf({layout, copy}, [&](Value place) {
    if (index == leaves.size() || place.bytes.empty()) return;
    const Value leaf = leaves[index++];
    std::string bytes =
        leaf.sample_id() ? replacement(leaf) : std::string(slice(leaf.bytes, 0, leaf.layout.size));
    bytes.resize(std::min<size_t>(place.layout.size, place.bytes.size()));
    copy.replace(place.bytes.data() - copy.data(), bytes.size(), bytes);
  });
  return copy;
}

// A stack is short if it leaves the last word of its head free.
bool stays_short(Value key, const std::function<std::string(Value)>& replacement) {
  bool is_short = true;
  for_each_leaf(key, [&](Value leaf) {
    is_short &=
        !leaf.sample_id() || leaf.layout.is_sample_id() || replacement(leaf).size() < leaf.layout.size;
  });
  return is_short;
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

void Snapshot::replace_samples(const std::function<std::string(Value stack)>& replacement) {
  constexpr uint64_t kNoSample = UINT64_MAX;
  const auto key_of = [&](size_t row) { return Value{key_layout(row), key(row)}; };
  const auto has_sample_in_value = [&](size_t row) {
    return map_->columns.empty() && latest_sample_id({map_->value, value(row)});
  };
  std::vector<std::pair<uint64_t, size_t>> order;
  bool has_any = false;
  for (size_t row = 0; row < size(); ++row) {
    order.emplace_back(latest_sample_id(key_of(row)).value_or(kNoSample), row);
    has_any |= order.back().first != kNoSample || has_sample_in_value(row);
  }
  if (!has_any) return;
  std::ranges::sort(order);

  Snapshot replaced(*map_);
  for (const auto& [id, row] : order) {
    uint32_t table = keys_.tag(row);
    std::string whole(key(row));
    if (id != kNoSample) {
      if (!stays_short(key_of(row), replacement)) table = static_cast<uint32_t>(map_->tables.size() - 1);
      whole = with_samples_replaced(key_of(row), map_->tables[table].key, replacement);
    }
    const size_t to = replaced.find_or_add(table, whole);
    if (has_sample_in_value(row)) {
      replaced.add_cells(to, with_samples_replaced({map_->value, value(row)}, map_->value, replacement));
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

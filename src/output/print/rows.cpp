#include "output/print/rows.h"

#include <algorithm>
#include <compare>

#include "artifact/value_abi.h"
#include "output/data/key_index.h"

namespace sonde::output {

namespace {

using Kind = artifact::Layout::Kind;

bool may_look_alike(const artifact::Layout& layout) {
  return traits(layout.kind).is_looked_up ||
         std::ranges::any_of(layout.fields, [](const auto& field) { return may_look_alike(field.layout); });
}

// Assigned values have no rule by which to merge.
bool may_merge(const artifact::Map& map) {
  return (!map.columns.empty() || map.is_accumulator) &&
         std::ranges::any_of(map.tables,
                             [](const artifact::HashTable& table) { return may_look_alike(table.key); });
}

std::optional<Snapshot> merge_alike(const Snapshot& snapshot, ValuePrinter& values) {
  if (snapshot.size() < 2 || !may_merge(snapshot.map())) return std::nullopt;
  KeyIndex looks;
  std::vector<uint32_t> group(snapshot.size());
  Buffer look;
  for (size_t row = 0; row < snapshot.size(); ++row) {
    look.clear();
    for_each_leaf({snapshot.key_layout(row), snapshot.key(row)}, [&](Value leaf) {
      values.text(look, leaf, Style::kCompact);
      look.put('\0');
    });
    group[row] = static_cast<uint32_t>(looks.insert(0, look.view()));
  }
  if (looks.size() == snapshot.size()) return std::nullopt;
  return snapshot.grouped(group);
}

// An unsigned number that sorts as the integer does.
uint64_t ordinal(uint64_t bits, bool is_signed) { return is_signed ? bits ^ (uint64_t{1} << 63) : bits; }

uint64_t rank_of(const Snapshot& snapshot, size_t row) {
  const artifact::Map& map = snapshot.map();
  if (map.columns.empty()) {
    if (map.value.kind != Kind::kInteger) return 0;
    return ordinal(Value{map.value, snapshot.value(row)}.bits(), map.value.is_signed);
  }
  const Aggregate first(snapshot, row, map.columns[0]);
  if (first.is_series()) return 0;
  return ordinal(static_cast<uint64_t>(first.value()), first.column().is_signed);
}

// Settles most comparisons of keys without a look at the keys.
uint64_t prefix_of(Value key) {
  if (key.has_parts()) return key.part_count() == 0 ? 0 : prefix_of(key.part(0));
  if (key.is_number()) return ordinal(key.bits(), key.layout.is_signed);
  if (key.kind() == Kind::kString) return __builtin_bswap64(read_as<uint64_t>(key.string()));
  return 0;
}

std::strong_ordering compare(Value a, Value b) {
  if (a.is_number()) return widen(a.bits(), a.layout.is_signed) <=> widen(b.bits(), b.layout.is_signed);
  if (a.kind() == Kind::kString) return a.string() <=> b.string();
  if (a.kind() == Kind::kTimestamp)
    return read_as<abi::DescribedNumber>(a.bytes).number <=> read_as<abi::DescribedNumber>(b.bytes).number;
  if (!a.has_parts()) return slice(a.bytes, 0, a.layout.size) <=> slice(b.bytes, 0, b.layout.size);
  for (size_t i = 0; i < std::min(a.part_count(), b.part_count()); ++i) {
    if (const auto order = compare(a.part(i), b.part(i)); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

std::vector<uint32_t> sorted_rows(const Snapshot& snapshot, uint64_t top) {
  struct Entry {
    uint64_t rank;
    uint64_t prefix;
    uint32_t row;
  };
  const auto key = [&](uint32_t row) { return Value{snapshot.key_layout(row), snapshot.key(row)}; };
  const auto precedes = [&](const Entry& a, const Entry& b) {
    if (a.rank != b.rank) return a.rank < b.rank;
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return std::is_lt(compare(key(a.row), key(b.row)));
  };
  std::vector<Entry> entries(snapshot.size());
  for (uint32_t row = 0; row < entries.size(); ++row) {
    entries[row] = {.rank = rank_of(snapshot, row), .prefix = prefix_of(key(row)), .row = row};
  }
  auto first = entries.begin();
  if (top != 0 && top < entries.size()) {
    first = entries.end() - static_cast<ptrdiff_t>(top);
    std::nth_element(entries.begin(), first, entries.end(), precedes);
  }
  std::sort(first, entries.end(), precedes);

  std::vector<uint32_t> order(entries.end() - first);
  std::transform(first, entries.end(), order.begin(), [](const Entry& entry) { return entry.row; });
  return order;
}

}  // namespace

Rows::Rows(const Snapshot& snapshot, ValuePrinter& values, uint64_t top)
    : original_(&snapshot),
      merged_(merge_alike(snapshot, values)),
      order_(sorted_rows(this->snapshot(), top)) {}

void Rows::reverse() { std::ranges::reverse(order_); }

bool has_stack_key(const artifact::Map& map) {
  return map.has_key && !map.tables.empty() && holds_stack(map.tables[0].key);
}

std::string key_part_name(const artifact::Layout& key, size_t index) {
  if (key.kind == Kind::kRecord) return key.fields[index].name;
  return key.kind == Kind::kTuple && key.fields.size() > 1 ? "key" + std::to_string(index) : "key";
}

}  // namespace sonde::output

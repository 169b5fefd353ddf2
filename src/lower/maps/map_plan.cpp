#include "lower/maps/map_plan.h"

#include <linux/bpf.h>

#include <algorithm>

#include "artifact/abi.h"
#include "lower/core/layout.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using artifact::Column;

constexpr uint32_t kDefaultCapacity = artifact::Config::kDefaultMapKeys;
constexpr uint32_t kSmallestShardedCapacity = 100'000;
// A map without keys has a row for each CPU, page and generation that has not been collected.
constexpr uint32_t kKeylessRows = 4096;
constexpr uint32_t kMostInlineBuckets = 128;
constexpr uint32_t kMostDirectBuckets = 2048;
constexpr uint32_t kPagesPerKey = 8;
constexpr uint32_t kRowOverhead = 64;
constexpr uint64_t kCheapPreallocation = 1U << 20;
constexpr uint64_t kLargestPreallocation = 16U << 20;
constexpr uint32_t kFewestPreallocatedRows = 4096;
// A program may use 64 BPF maps, and sonde's own take up to 17 of them.
constexpr size_t kMostTables = 47;
constexpr size_t kLongestName = 100;

// Cells have no generation, so only the runtime can clear them. That is too late for a clear() among other
// probes.
bool is_direct(const MapInfo& map) {
  if (map.is_cleared_live) return false;
  if (map.has_key.value_or(false) || map.columns.size() != 1 || map.is_searched) return false;
  const Column& column = map.columns[0];
  return artifact::storage_of(column).may_be_direct && artifact::bucket_count(column) <= kMostDirectBuckets;
}

uint32_t direct_cells_before(Unit& unit, uint32_t index) {
  uint32_t cells = 0;
  for (const auto& [name, other] : unit.inference.maps()) {
    if (other.index < index && is_direct(other)) cells += artifact::cell_count(other.columns[0]);
  }
  return cells;
}

bool needs_pages(const Column& column) {
  return artifact::storage_of(column).has_intervals || artifact::bucket_count(column) > kMostInlineBuckets;
}

void place_columns(MapPlan& plan) {
  uint32_t cells = 0;
  uint32_t page_cells = 0;
  for (Column& column : plan.columns) {
    const uint32_t buckets = artifact::bucket_count(column);
    column.first_cell = cells;
    if (artifact::storage_of(column).has_intervals) {
      column.first_page = plan.pages;
      plan.pages += column.intervals;
      page_cells = std::max<uint32_t>(page_cells, sizeof(artifact::IntervalCells) / sizeof(uint64_t));
    } else if (buckets > kMostInlineBuckets && !plan.is_direct) {
      column.first_page = plan.pages;
      plan.pages += (buckets + abi::kBucketsPerPage - 1) / abi::kBucketsPerPage;
      page_cells = abi::kBucketsPerPage;
    }
    cells += artifact::cell_count(column);
  }
  plan.value_size = 8 * std::max(cells, page_cells);
}

uint32_t stated_capacity(const Unit& unit, const MapInfo& map) {
  // A map that was meant to evict, and cannot, gets the room of one that states no limit.
  if (map.declaration && map.declaration->is_lru && !evicts(map))
    return std::max(map.declaration->capacity, kDefaultCapacity / kPagesPerKey);
  return map.declaration ? map.declaration->capacity
                         : static_cast<uint32_t>(unit.settings.config.max_map_keys);
}

uint64_t row_count(const Unit& unit, const MapInfo& map, const MapPlan& plan) {
  if (!map.has_key.value_or(false)) {
    if (plan.pages > 1) return std::max(4 * kKeylessRows, 4 * plan.pages);
    return plan.is_sharded || plan.has_generations ? kKeylessRows : 1;
  }
  uint64_t rows = stated_capacity(unit, map);
  if (rows == 0) return std::max(kDefaultCapacity, 4 * plan.pages);
  if (plan.pages > 1) rows *= std::max(kPagesPerKey, plan.columns[0].intervals + 1);
  if (plan.is_sharded) rows += abi::kShardedRows;
  // The generation that has just ended stays until the runtime has printed it.
  const bool overlaps =
      map.is_cleared_live || (unit.settings.options.runtime_may_clear_maps() && !map.is_assigned);
  return std::min<uint64_t>(overlaps ? 2 * rows : rows, 1U << 27);
}

}  // namespace

// The kernel evicts rows one by one, which would take some of a key's buckets and leave the others.
bool evicts(const MapInfo& map) {
  return map.declaration && map.declaration->is_lru && std::ranges::none_of(map.columns, needs_pages);
}

bool is_typed(const MapInfo& map) {
  const bool has_key = map.has_key.value_or(false);
  return (!has_key || map.key.type != nullptr) && (!map.columns.empty() || map.value.type != nullptr);
}

MapPlan plan_map(Unit& unit, const MapInfo& map) {
  const uint32_t stated = stated_capacity(unit, map);
  MapPlan plan{.is_direct = is_direct(map), .columns = map.columns};
  plan.capacity = stated != 0 ? stated : kDefaultCapacity;
  plan.has_generations =
      map.is_cleared || (unit.settings.options.runtime_may_clear_maps() && !map.is_assigned);
  if (map.columns.empty()) {
    plan.value_size = std::max((map.value.type->size + 7) & ~7U, 8U);
  } else {
    place_columns(plan);
  }
  if (plan.is_direct) {
    plan.direct_cell = direct_cells_before(unit, map.index);
    return plan;
  }
  // A limit that the script states is exact, so its rows are neither sharded nor split by length.
  const bool is_roomy = !map.has_key.value_or(false) || plan.capacity >= kSmallestShardedCapacity;
  plan.is_sharded = !map.columns.empty() && !map.is_read && !map.is_searched && is_roomy;
  const Type key = map.has_key.value_or(false) ? map.key.type : unit.types.tuple({});
  const Type head = short_type(unit.types, key);
  const bool has_spare_table = unit.inference.maps().size() + map.index < kMostTables;
  if (head != key && is_roomy && has_spare_table) plan.keys.push_back(head);
  plan.keys.push_back(key);
  return plan;
}

uint32_t table_map(Unit& unit, const MapInfo& map, const MapPlan& plan, size_t table) {
  std::string name = map.name.substr(1);
  if (name.size() > kLongestName) name = fmt::format("{}_{}", name.substr(0, kLongestName), map.index);
  const bool is_lru = evicts(map);
  mir::MapDefinition definition{
      .name = (table == 0 ? "AT_" : "long_AT_") + name,
      .type = is_lru ? BPF_MAP_TYPE_LRU_HASH : BPF_MAP_TYPE_HASH,
      .key_size = uint32_t{sizeof(abi::KeyTag)} + ((plan.keys[table]->size + 7) & ~7U),
      .value_size = plan.value_size};
  uint64_t rows = row_count(unit, map, plan);
  const uint64_t row_size = kRowOverhead + definition.key_size + definition.value_size;
  if (map.fills_in_bursts && stated_capacity(unit, map) == 0) {
    const uint64_t affordable = table == 0 ? kLargestPreallocation / row_size : 0;
    rows =
        std::min(rows, std::max<uint64_t>({affordable, kFewestPreallocatedRows, uint64_t{2} * plan.pages}));
  }
  const bool is_preallocated = is_lru || map.fills_in_bursts || rows * row_size <= kCheapPreallocation;
  definition.max_entries = static_cast<uint32_t>(rows);
  definition.flags = is_preallocated ? 0 : BPF_F_NO_PREALLOC;
  return unit.bpf_map(definition);
}

uint32_t sharded_rows_per_cpu(const mir::MapDefinition& table) {
  return static_cast<uint32_t>(std::min<uint64_t>(abi::kShardedRows, table.max_entries / 4) /
                               abi::kPlannedCpus);
}

uint32_t direct_map(Unit& unit) {
  constexpr uint32_t kCacheLine = 64;
  const uint32_t bytes = 8 * direct_cells_before(unit, ~0U);
  return unit.bpf_map({.name = abi::kDirect,
                       .type = BPF_MAP_TYPE_ARRAY,
                       .key_size = 4,
                       .value_size = (bytes + kCacheLine - 1) / kCacheLine * kCacheLine,
                       .max_entries = 1,
                       .flags = BPF_F_MMAPABLE});
}

void describe_maps(Unit& unit) {
  unit.artifact.maps.resize(unit.inference.maps().size());
  for (auto& [name, info] : unit.inference.maps()) {
    // A map that only left-out probes would have written stays empty, and needs just any shape.
    MapInfo map = info;
    if (map.key.type == nullptr) map.key.type = unit.types.integer(8, true);
    if (map.value.type == nullptr) map.value.type = unit.types.integer(8, true);
    const MapPlan plan = plan_map(unit, map);
    artifact::Map& described = unit.artifact.maps[map.index];
    described = {.name = name,
                 .has_key = map.has_key.value_or(false),
                 .direct_cell = plan.direct_cell,
                 .columns = plan.columns,
                 .value_size = plan.value_size,
                 .is_accumulator = map.is_stepped && !map.is_assigned,
                 .is_state = map.is_stepped_down || (map.is_stepped && map.is_read_live),
                 .capacity = plan.capacity};
    if (map.columns.empty()) described.value = stored_layout_of(unit, map.value.type);
    if (plan.is_direct) direct_map(unit);
    if (map.declaration && map.declaration->is_lru && !evicts(map)) {
      unit.reporter
          .report(Severity::kWarning, "lru-cannot-evict"_tag, map.first_write,
                  fmt::format("{} will keep up to {} keys and evict none, because an lruhash would evict "
                              "parts of this aggregation",
                              name, plan.capacity))
          .help("declare it as a hash, and clear it or delete the keys that are done with");
    }
    for (size_t table = 0; table < plan.keys.size(); ++table) {
      const uint32_t bpf_map = table_map(unit, map, plan, table);
      described.capacity =
          std::min(described.capacity, table == 0 ? unit.module.maps[bpf_map].max_entries : ~0U);
      // The generation that has just ended keeps its rows for a while.
      const uint32_t per_cpu =
          sharded_rows_per_cpu(unit.module.maps[bpf_map]) * (plan.has_generations ? 2 : 1);
      described.tables.push_back({.bpf_name = unit.module.maps[bpf_map].name,
                                  .key = stored_layout_of(unit, plan.keys[table]),
                                  .rows_per_extra_cpu = plan.is_sharded ? per_cpu : 0});
    }
  }
}

}  // namespace sonde::lower

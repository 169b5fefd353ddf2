#pragma once

#include <cstdint>
#include <vector>

#include "artifact/map.h"
#include "lower/core/unit.h"

// How a map is stored, decided by what the script does with it. See docs/architecture.md.
namespace sonde::lower {

struct MapPlan {
  bool is_direct = false;  // no key and no hash: cells at a fixed place in each CPU's row
  uint32_t direct_cell = 0;
  bool is_sharded = false;  // a row for each CPU, so that hot keys do not share a cache line
  bool has_generations = false;
  std::vector<Type> keys;  // of each table; the empty tuple for a map without keys
  std::vector<artifact::Column> columns;
  uint32_t pages = 1;
  uint32_t value_size = 8;
  uint32_t capacity = 0;
};

// Only for a map whose key and value have types.
MapPlan plan_map(Unit& unit, const MapInfo& map);
bool is_typed(const MapInfo& map);
// Whether it is an lruhash, and is stored as one.
bool evicts(const MapInfo& map);

// The BPF maps.
uint32_t table_map(Unit& unit, const MapInfo& map, const MapPlan& plan, size_t table);
// How many rows of its own each CPU may have in a sharded table, on average.
uint32_t sharded_rows_per_cpu(const mir::MapDefinition& table);
uint32_t direct_map(Unit& unit);

// Adds every map of the script to the artifact.
void describe_maps(Unit& unit);

}  // namespace sonde::lower

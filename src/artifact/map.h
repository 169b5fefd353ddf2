#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/layout.h"
#include "base/enum_table.h"

namespace sonde::artifact {

// One aggregation: a run of u64 cells in a map's value. All cells start at zero.
//
// A kind of aggregation has three rows, and all other code asks them:
//   artifact/map.cpp               its cells, and how those of two rows merge
//   builtins/aggregations.cpp      its name, its types, and the code that updates and reads it
//   output/data/presentation.cpp   its value, and how each format shows it
struct Column {
  // Bundles store these numbers, so a new kind goes last.
  enum class Kind : uint8_t {
    kCount,
    kSum,
    kAvg,
    kStats,
    kMin,
    kMax,
    kHist,
    kLhist,
    kQuantiles,
    kTseries,
    kStddev,
  };
  static constexpr size_t kKindCount = 11;
  // How a tseries combines the values of one interval. kMin and kMax store value ^ mask.
  enum class Combine : uint8_t { kLast, kAvg, kMax, kMin, kSum };

  std::string name;  // empty unless the map is a record of aggregations
  Kind kind = Kind::kCount;
  bool is_signed = false;
  // It is signed only because `retval` has its declared type, and keeps the name that its metric had without.
  bool is_named_as_unsigned = false;
  bool is_in_nanoseconds = false;  // every value is a duration
  bool has_total = true;           // histograms keep their total only for metrics
  uint32_t first_cell = 0;
  // Not zero: bucket n is cell n % kBucketsPerPage of page first_page + n / kBucketsPerPage.
  uint32_t first_page = 0;

  uint32_t bits = 0;  // kHist: 2^bits buckets for each power of two
  int64_t min = 0;    // kLhist
  int64_t max = 0;
  int64_t step = 0;        // kLhist; kTseries: nanoseconds of CLOCK_BOOTTIME in an interval
  uint32_t intervals = 0;  // kTseries
  Combine combine = Combine::kLast;

  bool operator==(const Column&) const = default;
};

// A BPF hash map that holds rows of a script's map. Its keys are an abi::KeyTag and then `key`.
struct HashTable {
  std::string bpf_name;
  Layout key;
  uint32_t rows_per_extra_cpu = 0;  // see abi::kExtraCpus
};

struct Map {
  std::string name;  // with its @
  bool has_key = false;
  // None: the map is `direct`. Two: the first is for the keys whose strings and stacks are short.
  std::vector<HashTable> tables;
  // A map without tables has one additive column, whose cells lie in every CPU's row of abi::kDirect.
  // Its generation only counts clears: the runtime performs them, by subtracting what it has read.
  uint32_t direct_cell = 0;

  std::vector<Column> columns;  // empty for a map of plain values
  Layout value;                 // for a map of plain values
  uint32_t value_size = 0;      // of a row
  // A map of plain values that only ++, --, += and -= write: a counter, as the aggregations are.
  bool is_accumulator = false;
  bool is_state = false;  // such a counter that also falls, or that probes read while they run
  uint32_t capacity = 0;  // keys, for messages

  // Whether --every and `sondectl reset` clear it. They leave the other maps, which the script depends on.
  [[nodiscard]] bool is_result() const { return !columns.empty() || (is_accumulator && !is_state); }
};

// The cells that come before a column's buckets. Bundles depend on these layouts.
struct CountCells {
  uint64_t count;
};
struct SumCells {
  uint64_t total;
  uint64_t is_written;
};
// Of avg and stats.
struct MeanCells {
  uint64_t total;
  uint64_t count;
};
// Of min and max.
struct ExtremeCells {
  uint64_t masked;  // see extreme_mask()
  uint64_t is_written;
};
// Of hist and lhist.
struct HistogramCells {
  uint64_t total;
};
struct QuantileCells {
  uint64_t total;
  uint64_t masked_least;
  uint64_t masked_greatest;
};
// A tseries has no cells in page 0. These are its page first_page + (number % intervals).
struct IntervalCells {
  uint64_t number;
  uint64_t value;
  uint64_t count;
  uint64_t time;
};
// Of stddev. It sums each value's distance from a reference, in enough words to be exact for any values.
// Sums of the values themselves would do for a map at rest. But a live row can be read halfway through an
// update, and the square of one timestamp that is missing from a sum would dwarf the whole result.
struct DeviationCells {
  // The row's first value, masked as a maximum is, with its lowest bit set so that it is never zero.
  uint64_t reference;
  uint64_t count;
  // The least significant word comes first. Two sums that only grow carry far less often than a signed one.
  std::array<uint64_t, 2> above;
  std::array<uint64_t, 2> below;
  std::array<uint64_t, 3> squares;
};

// How a kind of aggregation is stored.
struct ColumnStorage {
  Column::Kind kind;
  size_t cells_size = 0;  // the bytes before its buckets
  // Adds the cells of another row, which begin `other`, to `cells`. Buckets are simply added up.
  void (*merge)(std::span<uint64_t> cells, std::string_view other) = nullptr;
  // Each cell is a sum that stands by itself, so the runtime can take them one by one from a direct map.
  bool may_be_direct = false;
  bool has_intervals = false;  // its pages are IntervalCells
  uint32_t (*bucket_count)(const Column& column) = nullptr;
  bool (*has_valid_parameters)(const Column& column) = nullptr;
};
const ColumnStorage& storage_of(const Column& column);

// Whether a table that is indexed by Column::Kind has each kind's row in its place.
constexpr bool has_row_for_each_kind(const auto& table) {
  return table.size() == Column::kKindCount &&
         is_in_enum_order(table, [](const auto& row) { return row.kind; });
}

inline constexpr uint32_t kQuantileBits = 6;

// Bucket 0 of a hist holds all negative values. Then come the values below 2^(bits + 1), one bucket
// each, and then 2^bits buckets for each power of two.
constexpr uint32_t hist_bucket_count(uint32_t bits) { return 1 + ((64 - bits) << bits); }

uint32_t bucket_count(const Column& column);
// Cells before the buckets.
uint32_t scalar_cell_count(const Column& column);
// Cells in page 0.
uint32_t cell_count(const Column& column);
// Two rows' pages of a tseries: the later interval wins, and the values of the same one are combined.
IntervalCells merge_intervals(const Column& column, IntervalCells ours, const IntervalCells& theirs);

// The mask that turns an extreme into its cell and back, by XOR. Under it, the greater unsigned cell
// always wins and an untouched cell never does.
constexpr uint64_t extreme_mask(bool is_min, bool is_signed) {
  return (is_signed ? uint64_t{1} << 63 : 0) ^ (is_min ? ~uint64_t{0} : 0);
}

}  // namespace sonde::artifact

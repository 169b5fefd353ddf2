#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "artifact/layout.h"

namespace sonde::artifact {

// One aggregation: a run of u64 cells in a map's value. All cells start at zero.
struct Column {
  enum class Kind : uint8_t {
    kCount,      // [count]
    kSum,        // [total, written]
    kAvg,        // [total, count]
    kStats,      // [total, count]
    kMin,        // [value ^ mask, written]
    kMax,        // [value ^ mask, written]
    kHist,       // [total], then buckets
    kLhist,      // [total], then buckets
    kQuantiles,  // [total, least ^ mask, greatest ^ mask], then buckets
    kTseries,    // no cells; page first_page + (interval % intervals) is [interval, value, count, time]
  };
  // How a tseries combines the values of one interval. kMin and kMax store value ^ mask.
  enum class Combine : uint8_t { kLast, kAvg, kMax, kMin, kSum };

  std::string name;  // empty unless the map is a record of aggregations
  Kind kind = Kind::kCount;
  bool is_signed = false;
  bool has_total = true;  // histograms keep their total only for metrics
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
  uint32_t capacity = 0;  // keys, for messages
};

inline constexpr uint32_t kQuantileBits = 6;

// Bucket 0 of a hist holds all negative values. Then come the values below 2^(bits + 1), one bucket
// each, and then 2^bits buckets for each power of two.
constexpr uint32_t hist_bucket_count(uint32_t bits) { return 1 + ((64 - bits) << bits); }

// A quantiles column has the buckets of a hist with kQuantileBits twice: for v >= 0, then for ~v.
// An lhist has bucket 0 for values below min, one for each step, and the last for max and above.
uint32_t bucket_count(const Column& column);
// Cells before the buckets.
uint32_t scalar_cell_count(const Column& column);
// Cells in page 0.
uint32_t cell_count(const Column& column);

// The mask that turns an extreme into its cell and back, by XOR. Under it, the greater unsigned cell
// always wins and an untouched cell never does.
constexpr uint64_t extreme_mask(bool is_min, bool is_signed) {
  return (is_signed ? uint64_t{1} << 63 : 0) ^ (is_min ? ~uint64_t{0} : 0);
}

}  // namespace sonde::artifact

// Each aggregation's typing, and the code that updates and reads its cells. artifact/map.h has the cells.
#include <linux/bpf.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "builtins/families.h"
#include "lower/maps/aggregate.h"
#include "lower/values/arithmetic.h"
#include "lower/values/long_numbers.h"
#include "lower/values/storage.h"
#include "lower/values/traps.h"

namespace sonde::builtins {
namespace {

using artifact::Column;
using artifact::DeviationCells;
using artifact::ExtremeCells;
using artifact::IntervalCells;
using artifact::MeanCells;
using artifact::QuantileCells;
using artifact::SumCells;
using lower::add_to_cell;
using lower::Aggregator;
using lower::Cells;
using lower::raise_cell;

constexpr uint64_t kMostLinearBuckets = 1000;
constexpr uint64_t kMostIntervals = 10000;
constexpr uint64_t kFinestHist = 5;

Value aggregate(const Call& call, const Aggregator& aggregator, Column column = {}) {
  column.kind = aggregator.kind;
  // Histograms take every value as signed, so that an error in an unsigned retval falls below zero.
  column.is_signed = aggregator.is_always_signed ||
                     (call.size() > 0 && call[0].type->is_signed && !call[0].type->is_flexible);
  column.is_named_as_unsigned = call.size() > 0 && call[0].type->is_declared_signed;
  column.is_in_nanoseconds = call.size() > 0 && lower::is_in_nanoseconds(call[0]);
  return {.form = Form::kAggregate,
          .type = call.e.types.integer(8, column.is_signed),
          .word = call.word_or(0, 0),
          .column = std::make_shared<Column>(std::move(column)),
          .aggregator = &aggregator};
}

template <const Aggregator& kAggregator>
Value lower_simple(Call& call) {
  return aggregate(call, kAggregator);
}

Value number_of(Emitter& e, const Column& column, Word word) {
  return lower::scalar_value(e.types.integer(8, column.is_signed), word);
}

Word zero_unless(Emitter& e, Word condition, const Emitter::Computation& compute) {
  return e.choose(condition, compute, [] { return Word(0); });
}

// count() and sum()

void update_count(Emitter& e, const Column& /*column*/, Cells cells, Word /*input*/) {
  add_to_cell(e, cells + offsetof(artifact::CountCells, count), 1);
}

void update_sum(Emitter& e, const Column& /*column*/, Cells cells, Word input) {
  add_to_cell(e, cells + offsetof(SumCells, total), input);
  e.store(cells.address + offsetof(SumCells, is_written), 1);
}

Value read_first_cell(Emitter& e, const Column& column, Address cells) {
  return number_of(e, column, e.load(cells));
}

constexpr Aggregator kCount{
    .kind = Column::Kind::kCount, .name = "count", .update = update_count, .read = read_first_cell};
constexpr Aggregator kSum{
    .kind = Column::Kind::kSum, .name = "sum", .update = update_sum, .read = read_first_cell};

// avg() and stats()

void update_mean(Emitter& e, const Column& /*column*/, Cells cells, Word input) {
  add_to_cell(e, cells + offsetof(MeanCells, total), input);
  add_to_cell(e, cells + offsetof(MeanCells, count), 1);
}

struct Mean {
  Value count;
  Value average;
  Value total;
};

Mean read_mean(Emitter& e, const Column& column, Address cells) {
  const Word total = e.load(cells + offsetof(MeanCells, total));
  const Word count = e.load(cells + offsetof(MeanCells, count));
  const Word average =
      zero_unless(e, count, [&] { return lower::divide(e, total, count, column.is_signed); });
  return {.count = e.unsigned_value(count),
          .average = number_of(e, column, average),
          .total = number_of(e, column, total)};
}

Value read_avg(Emitter& e, const Column& column, Address cells) {
  return read_mean(e, column, cells).average;
}

std::vector<std::string> stats_fields() { return {"count", "average", "total"}; }

Value read_stats(Emitter& e, const Column& column, Address cells) {
  const Mean mean = read_mean(e, column, cells);
  return lower::make_record(e, stats_fields(), {mean.count, mean.average, mean.total});
}

Type stats_type(types::TypeTable& table, const Column& column) {
  const Type number = table.integer(8, column.is_signed);
  return table.record(stats_fields(), {table.integer(8, false), number, number});
}

constexpr Aggregator kAvg{.kind = Column::Kind::kAvg, .name = "avg", .update = update_mean, .read = read_avg};
constexpr Aggregator kStats{.kind = Column::Kind::kStats,
                            .name = "stats",
                            .update = update_mean,
                            .read = read_stats,
                            .type = stats_type};

// min() and max()

// Turns a value into its cell, or back.
Word mask_extreme(Emitter& e, const Column& column, Word value, bool is_min) {
  return e.bit_xor(value, artifact::extreme_mask(is_min, column.is_signed));
}

template <bool kIsMin>
void update_extreme(Emitter& e, const Column& column, Cells cells, Word input) {
  raise_cell(e, cells.address + offsetof(ExtremeCells, masked), mask_extreme(e, column, input, kIsMin));
  e.store(cells.address + offsetof(ExtremeCells, is_written), 1);
}

template <bool kIsMin>
Value read_extreme(Emitter& e, const Column& column, Address cells) {
  const Word masked = e.load(cells + offsetof(ExtremeCells, masked));
  const Word is_written = e.load(cells + offsetof(ExtremeCells, is_written));
  return number_of(e, column,
                   zero_unless(e, is_written, [&] { return mask_extreme(e, column, masked, kIsMin); }));
}

constexpr Aggregator kMin{
    .kind = Column::Kind::kMin, .name = "min", .update = update_extreme<true>, .read = read_extreme<true>};
constexpr Aggregator kMax{
    .kind = Column::Kind::kMax, .name = "max", .update = update_extreme<false>, .read = read_extreme<false>};

// hist() and lhist()

void update_histogram(Emitter& e, const Column& column, Cells cells, Word input) {
  if (column.has_total) add_to_cell(e, cells + offsetof(artifact::HistogramCells, total), input);
}

Word hist_bucket(Emitter& e, const Column& column, Word value) {
  const Word sign = e.shift_right(value, 63, true);
  const Word bucket = lower::log_bucket(e, e.bit_xor(value, sign), column.bits);
  return e.bit_and(bucket, e.bit_xor(sign, -1));
}

Word lhist_bucket(Emitter& e, const Column& column, Word value) {
  const Word inside = e.add(e.binary(mir::Op::kDivide, e.subtract(value, column.min), column.step), 1);
  const Word not_below =
      e.select(e.less(value, column.max, true), inside, artifact::bucket_count(column) - 1);
  return e.select(e.less(value, column.min, true), 0, not_below);
}

constexpr Aggregator kHist{.kind = Column::Kind::kHist,
                           .name = "hist",
                           .update = update_histogram,
                           .bucket_of = hist_bucket,
                           .is_always_signed = true};
constexpr Aggregator kLhist{.kind = Column::Kind::kLhist,
                            .name = "lhist",
                            .update = update_histogram,
                            .bucket_of = lhist_bucket,
                            .is_always_signed = true};

// Only metrics show a histogram's total.
bool keeps_totals(const Emitter& e) { return e.unit.settings.options.may_serve_metrics(); }

Value lower_hist(Call& call) {
  const uint64_t bits = call.word_or(1, 0).value();
  if (bits > kFinestHist) return call.wrong_argument(1, "a number from 0 to 5");
  return aggregate(call, kHist, {.has_total = keeps_totals(call.e), .bits = static_cast<uint32_t>(bits)});
}

Value lower_lhist(Call& call) {
  const Column column{.has_total = keeps_totals(call.e),
                      .min = call[1].word.signed_value(),
                      .max = call[2].word.signed_value(),
                      .step = call[3].word.signed_value()};
  if (column.max <= column.min) return call.wrong_argument(2, "a maximum above the minimum");
  const uint64_t width = call[2].word.value() - call[1].word.value();
  if (column.step <= 0 || call[3].word.value() > width) {
    return call.wrong_argument(3, fmt::format("a step from 1 to {}", width));
  }
  if (width / call[3].word.value() > kMostLinearBuckets) {
    return call.wrong_argument(3,
                               fmt::format("a step of at least {}", ((width - 1) / kMostLinearBuckets) + 1),
                               fmt::format("an lhist has at most {} buckets", kMostLinearBuckets));
  }
  return aggregate(call, kLhist, column);
}

// quantiles()

void update_quantiles(Emitter& e, const Column& column, Cells cells, Word input) {
  raise_cell(e, cells.address + offsetof(QuantileCells, masked_least), mask_extreme(e, column, input, true));
  raise_cell(e, cells.address + offsetof(QuantileCells, masked_greatest),
             mask_extreme(e, column, input, false));
  add_to_cell(e, cells + offsetof(QuantileCells, total), input);
}

Word quantiles_bucket(Emitter& e, const Column& /*column*/, Word value) {
  const Word sign = e.shift_right(value, 63, true);
  const Word bucket = lower::log_bucket(e, e.bit_xor(value, sign), artifact::kQuantileBits);
  return e.add(bucket, e.bit_and(sign, artifact::hist_bucket_count(artifact::kQuantileBits)));
}

constexpr Aggregator kQuantiles{.kind = Column::Kind::kQuantiles,
                                .name = "quantiles",
                                .update = update_quantiles,
                                .bucket_of = quantiles_bucket};

// tseries()

void update_interval(Emitter& e, const Column& column, const Aggregator::PageFinder& find_page, Word input) {
  const Word now = e.helper(BPF_FUNC_ktime_get_boot_ns);
  const Word interval = e.binary(mir::Op::kDivide, now, column.step);
  const Word page = find_page(e.binary(mir::Op::kRemainder, interval, column.intervals));
  e.when(page, [&] {
    const Address number = Emitter::at(page, offsetof(IntervalCells, number));
    const Address value = Emitter::at(page, offsetof(IntervalCells, value));
    e.when(e.not_equal(e.load(number), interval), [&] {
      e.zero(value, sizeof(IntervalCells::value) + sizeof(IntervalCells::count));
      e.store(number, interval);
    });
    if (column.combine == Column::Combine::kLast) {
      e.store(value, input);
    } else if (column.combine == Column::Combine::kMin || column.combine == Column::Combine::kMax) {
      raise_cell(e, value, mask_extreme(e, column, input, column.combine == Column::Combine::kMin));
    } else {
      add_to_cell(e, {value}, input);
    }
    add_to_cell(e, {Emitter::at(page, offsetof(IntervalCells, count))}, 1);
    e.store(Emitter::at(page, offsetof(IntervalCells, time)), now);
  });
}

constexpr Aggregator kTseries{
    .kind = Column::Kind::kTseries, .name = "tseries", .update_pages = update_interval};

Value lower_tseries(Call& call) {
  using Combination = std::pair<std::string_view, Column::Combine>;
  static constexpr auto kCombinations = std::to_array<Combination>({{"", Column::Combine::kLast},
                                                                    {"avg", Column::Combine::kAvg},
                                                                    {"max", Column::Combine::kMax},
                                                                    {"min", Column::Combine::kMin},
                                                                    {"sum", Column::Combine::kSum}});
  call.e.unit.reporter.unstable(call.e.config().unstable_tseries, "unstable_tseries", "tseries()",
                                call.e.range);
  if (call[1].word.signed_value() <= 0) return call.wrong_argument(1, "an interval such as 100ms");
  if (call[2].word.value() - 1 >= kMostIntervals) {
    return call.wrong_argument(2, fmt::format("a number of intervals from 1 to {}", kMostIntervals));
  }
  const auto* const combine =
      std::ranges::find(kCombinations, call.size() > 3 ? call[3].text : "", &Combination::first);
  if (combine == kCombinations.end()) return call.wrong_argument(3, R"("avg", "max", "min" or "sum")");
  return aggregate(call, kTseries,
                   {.step = call[1].word.signed_value(),
                    .intervals = static_cast<uint32_t>(call[2].word.value()),
                    .combine = combine->second});
}

// stddev()

void build_add_deviation(Emitter& s) {
  const Address cells = Emitter::at(s.argument(0));
  const Word value = s.argument(1);
  const Address first = cells + offsetof(DeviationCells, reference);
  s.when(s.equal(s.load(first), 0), [&] { s.compare_exchange(first, 0, s.bit_or(value, 1)); });
  const Word reference = s.load(first);
  const Word is_below = s.less(value, reference);
  const Word distance = s.select(is_below, s.subtract(reference, value), s.subtract(value, reference));
  const auto add_distance = [&](int64_t offset) {
    lower::add_to_long_cells(s, cells + offset, sizeof(DeviationCells::above), distance);
  };
  s.when(
      is_below, [&] { add_distance(offsetof(DeviationCells, below)); },
      [&] { add_distance(offsetof(DeviationCells, above)); });
  const Word low_square = s.multiply(distance, distance);
  lower::add_to_long_cells(s, cells + offsetof(DeviationCells, squares), sizeof(DeviationCells::squares),
                           low_square, lower::high_square(s, distance));
  add_to_cell(s, {cells + offsetof(DeviationCells, count)}, 1);
}

void update_stddev(Emitter& e, const Column& column, Cells cells, Word input) {
  e.call(e.unit.subroutine("add_deviation", build_add_deviation),
         {e.pointer_to(cells.address), mask_extreme(e, column, input, false)});
}

// This finds the result as deviation_of() in output/data/presentation.cpp does.
Value read_stddev(Emitter& e, const Column& column, Address cells) {
  using lower::Digits;
  constexpr uint32_t kResultBits = 63;
  constexpr uint32_t kSpreadSize = sizeof(DeviationCells::count) + sizeof(DeviationCells::squares);
  const Word values = e.load(cells + offsetof(DeviationCells, count));
  const Digits above = load_digits(e, cells + offsetof(DeviationCells, above), sizeof(DeviationCells::above));
  const Digits below = load_digits(e, cells + offsetof(DeviationCells, below), sizeof(DeviationCells::below));
  const Digits squares =
      load_digits(e, cells + offsetof(DeviationCells, squares), sizeof(DeviationCells::squares));
  const Digits distances = long_distance(e, above, below);
  const Digits scaled_squares = long_product(e, digits_of(e, values), squares);
  const lower::LongDifference difference =
      long_difference(e, scaled_squares, long_product(e, distances, distances));

  const Address result = e.word_slot("deviation", 0);
  const Address count = e.word_slot("count", values);
  const Address spread = e.slot("spread", kSpreadSize);
  store_digits(e, spread, difference.digits);
  e.when(e.bit_and(e.not_equal(values, 0), e.equal(difference.is_negative, 0)), [&] {
    e.loop(kResultBits, [&](Word index) {
      const Word bit = e.shift_right(uint64_t{1} << (kResultBits - 1), e.bit_and(index, 63));
      const Word guess = e.bit_or(e.load(result), bit);
      const Digits root = long_product(e, load_digits(e, count, sizeof(uint64_t)), digits_of(e, guess));
      const Digits square = long_product(e, root, root);
      const Word is_too_large = long_difference(e, load_digits(e, spread, kSpreadSize), square).is_negative;
      e.store(result, e.subtract(guess, e.multiply(bit, is_too_large)));
    });
  });
  return number_of(e, column, e.load(result));
}

constexpr Aggregator kStddev{
    .kind = Column::Kind::kStddev, .name = "stddev", .update = update_stddev, .read = read_stddev};

}  // namespace

Family aggregation_family() {
  const Parameter number = param::required("n", Accepts::kInteger);
  const auto constant = [](std::string_view name) {
    return param::required(name, Accepts::kConstantInteger);
  };
  return {
      "Aggregations (assigned to a map)",
      {
          {.name = kCount.name,
           .result = "aggregation",
           .help = "How often it was assigned.",
           .lower = lower_simple<kCount>},
          {.name = kSum.name,
           .parameters = {number},
           .result = "aggregation",
           .help = "The total, in 64 bits.",
           .lower = lower_simple<kSum>},
          {.name = kAvg.name,
           .parameters = {number},
           .result = "aggregation",
           .help = "The mean, rounded toward zero.",
           .lower = lower_simple<kAvg>},
          {.name = kStddev.name,
           .parameters = {number},
           .result = "aggregation",
           .flags = kExtension,
           .help = "The population standard deviation, rounded down. It is exact for any 64-bit values.",
           .lower = lower_simple<kStddev>},
          {.name = kMin.name,
           .parameters = {number},
           .result = "aggregation",
           .help = "The least value.",
           .lower = lower_simple<kMin>},
          {.name = kMax.name,
           .parameters = {number},
           .result = "aggregation",
           .help = "The greatest value.",
           .lower = lower_simple<kMax>},
          {.name = kStats.name,
           .parameters = {number},
           .result = "aggregation",
           .help = "Count, average and total.",
           .lower = lower_simple<kStats>},
          {.name = kHist.name,
           .parameters = {number, param::optional("k", Accepts::kConstantInteger)},
           .result = "aggregation",
           .help = "A histogram with 2^k buckets for each power of two; k is 0 to 5, and 0 by default.",
           .lower = lower_hist},
          {.name = kLhist.name,
           .parameters = {number, constant("min"), constant("max"), constant("step")},
           .result = "aggregation",
           .help = "A histogram of up to 1,000 equal buckets in [min, max), and one on either side. If "
                   "`step` does not divide the range, the remainder joins the open bucket at the top.",
           .lower = lower_lhist},
          {.name = kQuantiles.name,
           .parameters = {number},
           .result = "aggregation",
           .flags = kExtension,
           .help = "Count, min, p50, p90, p99, p99.9 and max, to a [known precision](output.md#quantiles).",
           .lower = lower_simple<kQuantiles>},
          {.name = kTseries.name,
           .parameters = {number, constant("interval"), constant("intervals"),
                          param::optional("how", Accepts::kConstantString)},
           .result = "aggregation",
           .help =
               "A value for each of the latest intervals: the last one, or their \"avg\", \"max\", \"min\" "
               "or \"sum\".",
           .lower = lower_tseries},
      }};
}

}  // namespace sonde::builtins

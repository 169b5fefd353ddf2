#include <algorithm>
#include <array>

#include "builtins/families.h"

namespace sonde::builtins {
namespace {

using artifact::Column;

constexpr uint64_t kMostLinearBuckets = 1000;
constexpr uint64_t kMostIntervals = 10000;
constexpr uint64_t kFinestHist = 5;

Value aggregate(const Call& call, Column column) {
  const bool has_buckets = artifact::bucket_count(column) > 0;
  // Histograms take every value as signed, so that an error in an unsigned retval falls below zero.
  column.is_signed =
      has_buckets || (call.size() > 0 && call[0].type->is_signed && !call[0].type->is_flexible);
  if (column.kind == Column::Kind::kHist || column.kind == Column::Kind::kLhist) {
    column.has_total = call.e.unit.settings.options.may_serve_metrics();
  }
  return {.form = Form::kAggregate,
          .type = call.e.types.integer(8, column.is_signed),
          .word = call.word_or(0, 0),
          .column = std::make_shared<Column>(std::move(column))};
}

template <Column::Kind kKind>
Value lower_simple(Call& call) {
  return aggregate(call, {.kind = kKind});
}

Value lower_hist(Call& call) {
  const uint64_t bits = call.word_or(1, 0).value();
  if (bits > kFinestHist) return call.wrong_argument(1, "a number from 0 to 5");
  return aggregate(call, {.kind = Column::Kind::kHist, .bits = static_cast<uint32_t>(bits)});
}

Value lower_lhist(Call& call) {
  const Column column{.kind = Column::Kind::kLhist,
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
  return aggregate(call, column);
}

Value lower_tseries(Call& call) {
  static constexpr std::array<std::string_view, 5> kCombinations = {"", "avg", "max", "min", "sum"};
  call.e.unit.reporter.unstable(call.e.config().unstable_tseries, "unstable_tseries", "tseries()",
                                call.e.range);
  if (call[1].word.signed_value() <= 0) return call.wrong_argument(1, "an interval such as 100ms");
  if (call[2].word.value() - 1 >= kMostIntervals) {
    return call.wrong_argument(2, fmt::format("a number of intervals from 1 to {}", kMostIntervals));
  }
  const auto* const combine = std::ranges::find(kCombinations, call.size() > 3 ? call[3].text : "");
  if (combine == kCombinations.end()) return call.wrong_argument(3, R"("avg", "max", "min" or "sum")");
  return aggregate(call, {.kind = Column::Kind::kTseries,
                          .step = call[1].word.signed_value(),
                          .intervals = static_cast<uint32_t>(call[2].word.value()),
                          .combine = static_cast<Column::Combine>(combine - kCombinations.begin())});
}

}  // namespace

Family aggregation_family() {
  const Parameter number = param::required("n", Accepts::kInteger);
  const auto constant = [](std::string_view name) {
    return param::required(name, Accepts::kConstantInteger);
  };
  return {
      "Aggregations (assigned to a map)",
      {
          {.name = "count",
           .result = "aggregation",
           .help = "How often it was assigned.",
           .lower = lower_simple<Column::Kind::kCount>},
          {.name = "sum",
           .parameters = {number},
           .result = "aggregation",
           .help = "The total, in 64 bits.",
           .lower = lower_simple<Column::Kind::kSum>},
          {.name = "avg",
           .parameters = {number},
           .result = "aggregation",
           .help = "The mean, rounded toward zero.",
           .lower = lower_simple<Column::Kind::kAvg>},
          {.name = "min",
           .parameters = {number},
           .result = "aggregation",
           .help = "The least value.",
           .lower = lower_simple<Column::Kind::kMin>},
          {.name = "max",
           .parameters = {number},
           .result = "aggregation",
           .help = "The greatest value.",
           .lower = lower_simple<Column::Kind::kMax>},
          {.name = "stats",
           .parameters = {number},
           .result = "aggregation",
           .help = "Count, average and total.",
           .lower = lower_simple<Column::Kind::kStats>},
          {.name = "hist",
           .parameters = {number, param::optional("k", Accepts::kConstantInteger)},
           .result = "aggregation",
           .help = "A histogram with 2^k buckets for each power of two; k is 0 to 5, and 0 by default.",
           .lower = lower_hist},
          {.name = "lhist",
           .parameters = {number, constant("min"), constant("max"), constant("step")},
           .result = "aggregation",
           .help = "A histogram of up to 1,000 equal buckets in [min, max), and one on either side.",
           .lower = lower_lhist},
          {.name = "quantiles",
           .parameters = {number},
           .result = "aggregation",
           .flags = kExtension,
           .help = "Count, min, p50, p90, p99, p99.9 and max, each within 1%, in bounded memory.",
           .lower = lower_simple<Column::Kind::kQuantiles>},
          {.name = "tseries",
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

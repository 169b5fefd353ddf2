#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <random>

#include "output/data/aggregate.h"
#include "output/metrics/page.h"
#include "output/metrics/totals.h"
#include "output/print/text_table.h"
#include "scene.h"

namespace sonde::output {
namespace {

using testing::HasSubstr;
using Maps = Scene;

const Column kCountColumn{.kind = Column::Kind::kCount};

uint32_t hist_bucket(uint64_t value, uint32_t bits) {
  const auto shift =
      static_cast<uint32_t>(std::max<int64_t>(static_cast<int64_t>(std::bit_width(value)) - bits - 1, 0));
  return 1 + (shift << bits) + static_cast<uint32_t>(value >> shift);
}

void add_to_bucket(Snapshot& map, const std::string& key, uint32_t bucket, uint64_t count = 1) {
  std::vector<uint64_t> page(abi::kBucketsPerPage);
  page[bucket % abi::kBucketsPerPage] = count;
  map.add_row(0, tagged(key, 0, 1 + (bucket / abi::kBucketsPerPage)), words(page));
}

void add_quantile_value(Snapshot& map, int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  map.add_row(
      0, tagged(""),
      words({bits, bits ^ artifact::extreme_mask(true, true), bits ^ artifact::extreme_mask(false, true)}));
  const uint32_t half = value < 0 ? artifact::hist_bucket_count(artifact::kQuantileBits) : 0;
  add_to_bucket(map, "", half + hist_bucket(value < 0 ? ~bits : bits, artifact::kQuantileBits));
}

TEST_F(Maps, ShardsAddUpAndTiesSortByKey) {
  Snapshot map = aggregation("@m", packed({characters(16), integer(8, true)}), {kCountColumn});
  map.add_row(0, tagged(padded("same prefix b", 16) + raw(1L), 1), words({2}));
  map.add_row(0, tagged(padded("same prefix a", 16) + raw(1L), 1), words({1}));
  map.add_row(0, tagged(padded("same prefix a", 16) + raw(1L), 2), words({1}));
  map.add_row(0, tagged(padded("same prefix a", 16) + raw(-1L)), words({2}));
  map.add_row(0, tagged(padded("z", 24)), words({1}));
  EXPECT_EQ(shown(map),
            "@m[z, 0]: 1\n@m[same prefix a, -1]: 2\n@m[same prefix a, 1]: 2\n@m[same prefix b, 1]: 2\n");
  EXPECT_EQ(shown(map, Format::kJson, 1, 2), R"({"type": "map", "data": {"@m": {"same prefix b,1": 1}}})"
                                             "\n");
}

// The cells of a stddev that has seen one unsigned value.
std::string deviation_row(uint64_t value) {
  const uint64_t distance = (value | 1) - value;
  return raw(artifact::DeviationCells{
      .reference = value | 1, .count = 1, .below = {distance}, .squares = {distance}});
}

TEST_F(Maps, DeviationsMergeExactlyWhateverTheirReferences) {
  Snapshot first = aggregation("@sd", {}, {{.kind = Column::Kind::kStddev}});
  Snapshot second(first.map());
  first.add_row(0, tagged("", 1), raw(artifact::DeviationCells{}));
  EXPECT_EQ(shown(first), "@sd: 0\n");
  // The deviation of 1,000 values that are a second apart is sqrt((1000^2 - 1) / 12) seconds.
  for (uint64_t i = 0; i < 1000; ++i) {
    const uint64_t value = 1'790'000'000'000'000'000 + ((((i * 7) + 500) % 1000) * 1'000'000'000);
    (i % 3 == 0 ? first : second).add_row(0, tagged("", 1), deviation_row(value));
  }
  first.merge(second);
  EXPECT_EQ(shown(first), "@sd: 288674990257\n");
  EXPECT_EQ(shown(first, Format::kJson, 0, 1'000'000'000), R"({"type": "stats", "data": {"@sd": 288}})"
                                                           "\n");
}

TEST_F(Maps, AnUntouchedShardDoesNotCountForAnExtreme) {
  Snapshot map = aggregation("@lo", {}, {{.kind = Column::Kind::kMin, .is_signed = true}});
  map.add_row(0, tagged("", 1), words({0, 0}));
  EXPECT_EQ(shown(map), "@lo: 0\n");
  map.add_row(0, tagged("", 2), words({9 ^ artifact::extreme_mask(true, true), 1}));
  map.add_row(0, tagged("", 3), words({5 ^ artifact::extreme_mask(true, true), 1}));
  EXPECT_EQ(shown(map), "@lo: 5\n");
}

TEST_F(Maps, MergingAddsCountersAndReplacesOtherValues) {
  Snapshot map = plain(integer(8), integer(4, true));
  map.add_row(0, tagged(raw(1L)), raw(-5));
  map.merge(Snapshot(map));
  EXPECT_EQ(shown(map), "@[1]: -5\n");
  script.maps.back().is_accumulator = true;
  map.merge(Snapshot(map));
  EXPECT_EQ(shown(map), "@[1]: -10\n");
}

TEST_F(Maps, AnEmptyMapPrintsNothing) {
  const Snapshot map = aggregation("@", integer(8), {{.kind = Column::Kind::kHist}});
  EXPECT_EQ(shown(map) + shown(map, Format::kJson), "");
}

TEST_F(Maps, HistBoundsTakeALetterOnceBucketsAreThatWide) {
  Snapshot map = aggregation("@h", {}, {{.kind = Column::Kind::kHist, .first_page = 1, .bits = 2}});
  add_to_bucket(map, "", hist_bucket(3100, 2), 4);
  add_to_bucket(map, "", hist_bucket(4096, 2));
  EXPECT_EQ(shown(map), R"(@h:
[3072, 3584)           4 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@|
[3584, 4K)             0 |                                                    |
[4K, 5K)               1 |@@@@@@@@@@@@@                                       |

)");
}

TEST_F(Maps, AShortLastStepOfAnLhistJoinsTheOpenBucket) {
  Snapshot map = aggregation("@l", {}, {{.kind = Column::Kind::kLhist, .min = -4, .max = 3, .step = 4}});
  map.add_direct(std::vector<uint64_t>{0, 1, 0, 2, 3});
  EXPECT_THAT(shown(map, Format::kJson),
              HasSubstr(R"([{"max": -5, "count": 1},{"min": -4, "max": -1, "count": 0},)"
                        R"({"min": 0, "count": 5}])"));
}

TEST_F(Maps, LhistBoundsTakeTheGreatestLetterThatFits) {
  Snapshot map =
      aggregation("@l", {}, {{.kind = Column::Kind::kLhist, .min = 0, .max = 1 << 21, .step = 1 << 19}});
  map.add_direct(std::vector<uint64_t>{0, 0, 0, 0, 1});
  EXPECT_THAT(shown(map), HasSubstr("\n[1M, 1536K) "));
}

TEST_F(Maps, ASeriesCombinesShardsShowsGapsAndDropsStaleIntervals) {
  Snapshot map = aggregation("@t", {},
                             {{.kind = Column::Kind::kTseries,
                               .is_signed = true,
                               .first_page = 1,
                               .step = 1'000'000'000,
                               .intervals = 4,
                               .combine = Column::Combine::kSum}});
  const auto add = [&](uint64_t interval, int64_t value, uint16_t shard) {
    map.add_row(0, tagged("", shard, 1 + (interval % 4)), raw(interval, value, 1L, 0L));
  };
  add(7, 999, 1);
  add(20, -2, 1);
  add(22, 20, 1);
  add(22, 30, 2);
  add(18, 999, 3);
  EXPECT_THAT(shown(map),
              testing::MatchesRegex("@t:\n {9}-2 {49}50\nhh:mm:ss \\|_{51}\\|\n"
                                    "[0-9:]{8} \\* \\. {49}\\| -2\n"
                                    "[0-9:]{8} \\| \\. {49}\\| -\n"
                                    "[0-9:]{8} \\| \\. {49}\\* 50\n {9}v_{51}v\n {9}-2 {49}50\n\n"));
}

TEST_F(Maps, QuantilesAreWithinOnePercentOfTheExactValues) {
  const Snapshot empty =
      aggregation("@q", {}, {{.kind = Column::Kind::kQuantiles, .is_signed = true, .first_page = 1}});
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Snapshot map = empty;
    std::vector<int64_t> values(1 + (random() % (trial % 20 == 0 ? 3000 : 100)));
    const uint64_t least_shift = random() % 60;
    for (int64_t& value : values) {
      value = static_cast<int64_t>(trial % 2 == 0 ? random() : random() / 2) >>
              (least_shift + (random() % (64 - least_shift)));
      add_quantile_value(map, value);
    }
    std::ranges::sort(values);
    const std::vector<Figure> figures = Aggregate(map, 0, map.map().columns[0]).figures(1);
    ASSERT_TRUE(figures[0].value == values.size() && figures[1].value == values.front() &&
                figures[6].value == values.back());
    for (size_t i = 0; i < kQuantiles.size(); ++i) {
      const auto exact =
          static_cast<double>(values[(((values.size() * kQuantiles[i].per_mille) + 999) / 1000) - 1]);
      ASSERT_NEAR(static_cast<double>(figures[2 + i].value), exact, std::abs(exact) / 100)
          << "trial " << trial;
    }
  }
}

TEST_F(Maps, TablesAlignByColumnsOnTheScreen) {
  Snapshot map = aggregation("@t", packed({characters(24), integer(8)}, {"name", "cpu"}),
                             {{.name = "calls"}, {.name = "ns", .kind = Column::Kind::kAvg}});
  map.add_row(0, tagged(padded("日本", 24) + raw(1L)), words({1234567, 9, 3}));
  map.add_row(0, tagged(padded("a rather long name", 24) + raw(12L)), words({2, 1000, 2}));
  EXPECT_EQ(shown(map), R"(@t:
name                cpu    calls   ns
a rather long name  12         2  500
日本                1    1234567    3

)");
  EXPECT_THAT(shown(map, Format::kJson, 1),
              HasSubstr(R"({"@t": {"{.name=日本,.cpu=1}": {"calls": 1234567, "ns": 3}}})"));

  ValuePrinter values(script, names);
  TextTable table(Rows(map, values), values, 1, Style::kPlain);
  table.fit(30);
  Buffer fitted;
  table.put(fitted);
  EXPECT_THAT(fitted.str(), HasSubstr("\na rather ..  12         2  500\n"));
}

TEST_F(Maps, StacksThatReadTheSameAreOneRow) {
  Snapshot map = aggregation("@", of_kind(Layout::Kind::kUnwoundStack, 8), {kCountColumn});
  names.stacks = {{1, {{42, 1}, {0x200}}}, {2, {{42, 2}, {0x200}}}, {3, {{43, 1}, {0x200}}}};
  for (const uint64_t id : {1, 2, 3}) map.add_row(0, tagged(raw(id)), words({id * id}));
  EXPECT_EQ(shown(map), "@[\n        work+0\n]: 14\n");

  map.replace_samples([](Value) { return raw(uint64_t{1}); });
  EXPECT_EQ(map.size(), 1);
  EXPECT_EQ(map.cells(0)[0], 14);
}

TEST_F(Maps, EachAddressIsLookedUpOnce) {
  Snapshot map =
      aggregation("@", packed({integer(8), of_kind(Layout::Kind::kKernelStack, 16)}), {kCountColumn});
  for (uint64_t key = 0; key < 100; ++key) map.add_row(0, tagged(words({key, 0x900, 0x100})), words({1}));
  EXPECT_THAT(shown(map), HasSubstr("@[99, \n        schedule+0\n        main+0\n]: 1\n"));
  EXPECT_EQ(names.lookups, 2);
}

class Profiles : public Scene {
 protected:
  Snapshot sampled() {
    Snapshot map = aggregation("@",
                               packed({of_kind(Layout::Kind::kKernelStack, 8),
                                       of_kind(Layout::Kind::kUserStack, 32), characters(8)}),
                               {kCountColumn});
    map.add_row(0, tagged(words({0x900, 42, 1, 0x204, 0x110}) + "a;\n"), words({2}));
    map.add_row(0, tagged(words({0x900, 43, 1, 0x208, 0x110}) + "a;\n"), words({3}));
    map.add_row(0, tagged(words({0, 42, 1, 0x777, 0x110}) + "b"), words({1}));
    return map;
  }
};

TEST_F(Profiles, FoldedStacksRunFromTheKeyThroughUserCodeIntoTheKernel) {
  EXPECT_EQ(shown(sampled(), Format::kFolded), "a:\\x0a;main;work;schedule 5\nb;main;[app] 1\n");
}

TEST_F(Profiles, IntervalsAddUpButRepeatedPrintsDoNot) {
  Snapshot map = sampled();
  EXPECT_THAT(written(Format::kFolded,
                      [&](Sink& sink) {
                        sink.map(map, 0, 0);
                        sink.map(map, 0, 0);
                        sink.end_interval();
                        ++map.interval;
                        sink.map(map, 0, 0);
                      }),
              HasSubstr("schedule 10\n"));
}

TEST_F(Profiles, OtherMapsGoToStandardError) {
  Snapshot other = aggregation("@n", {}, {kCountColumn});
  other.add_direct(std::vector<uint64_t>{4});
  Writer out;
  EXPECT_FALSE(make_sink({.format = Format::kFolded}, script, names, out, err));
  sampled();
  EXPECT_EQ(shown(other, Format::kFolded), "");
  EXPECT_EQ(err.take(), "@n: 4\n");
}

TEST_F(Profiles, NamesInAFlameGraphStayText) {
  names.symbols[0x200] = "</title><script>&\xff\xef\xbf\xbf";
  const std::string svg = shown(sampled(), Format::kFlamegraph);
  EXPECT_THAT(
      svg,
      HasSubstr("<title>&#60;/title&#62;&#60;script&#62;&#38;\\xff\xef\xbf\xbd (5 events, 83.33%)</title>"));
  EXPECT_THAT(svg, HasSubstr(R"(<g class="frame kernel" data-start="0" data-weight="5"><title>schedule )"));
}

class Metrics : public Scene {
 protected:
  std::string page_of(const Snapshot& map) {
    ValuePrinter values(script, names);
    MetricsPage page(values);
    page.add_map(map);
    return page.finish(true, {});
  }
};

TEST_F(Metrics, LabelsAreNamedAndEscaped) {
  Snapshot map =
      aggregation("@opens", packed({characters(8), integer(8)}, {"fileName", "le"}), {kCountColumn});
  map.add_row(0, tagged(padded("\"\\\n\xff", 8) + raw(3L)), words({2}));
  EXPECT_THAT(page_of(map), HasSubstr("# TYPE sonde_opens_total counter\n"
                                      R"(sonde_opens_total{file_name="\"\\\n\\xff",key_le="3"} 2)"));
}

TEST_F(Metrics, KeysWithTheSameLabelsAreOneSeries) {
  Snapshot map = aggregation("@", of_kind(Layout::Kind::kKernelSymbol, 8), {kCountColumn});
  map.add_row(0, tagged(raw(0x901L)), words({2}));
  map.add_row(0, tagged(raw(0x902L)), words({3}));
  EXPECT_THAT(page_of(map), HasSubstr("sonde_map_total{key=\"schedule\"} 5\n"));
}

TEST_F(Metrics, HistogramsHaveAllTheirBoundsAndCumulate) {
  Snapshot map = aggregation("@size", {}, {{.kind = Column::Kind::kLhist, .min = 0, .max = 20, .step = 10}});
  map.add_direct(std::vector<uint64_t>{77, 0, 2, 0, 1});
  EXPECT_THAT(page_of(map), HasSubstr(R"(sonde_size_bucket{le="-1"} 0
sonde_size_bucket{le="9"} 2
sonde_size_bucket{le="19"} 2
sonde_size_bucket{le="+Inf"} 3
sonde_size_sum 77
sonde_size_count 3
)"));
}

TEST_F(Metrics, TrimmingTheTotalsChangesNoSeriesThatIsShown) {
  Snapshot map = aggregation("@n", integer(8), {kCountColumn});
  for (uint64_t key = 1; key <= kMostTotals + 1; ++key) map.add_row(0, tagged(raw(key)), words({key}));
  const auto series = [&] {
    const std::string page = page_of(map);
    return page.substr(0, page.find("sonde_trace"));
  };
  const std::string before = series();
  ValuePrinter values(script, names);
  EXPECT_EQ(trim_totals(map, values), (kMostTotals / 2) + 1);
  EXPECT_EQ(map.size(), kMostTotals / 2);
  EXPECT_TRUE(series() == before);
}

TEST_F(Metrics, BeyondTheCapTheSmallestRowsAreLeftOutAndCounted) {
  Snapshot map = aggregation("@n", integer(8), {kCountColumn});
  for (uint64_t key = 1; key <= kMaxSeriesPerMap + 2; ++key) map.add_row(0, tagged(raw(key)), words({key}));
  const std::string page = page_of(map);
  EXPECT_TRUE(page.contains("{key=\"3\"}") && !page.contains("{key=\"2\"}"));
  EXPECT_TRUE(page.contains("sonde_trace_series_left_out{map=\"@n\"} 2\n"));
}

TEST(MetricNames, AvoidReservedWordsAndEachOther) {
  MetricNames names;
  EXPECT_EQ(names.metric("@waitTime.ns", false), "sonde_wait_time_nanos");
  EXPECT_EQ(names.metric("@h", false), "sonde_h0");
  EXPECT_EQ(names.metric("@sum", false), "sonde_sum_value");
  EXPECT_EQ(names.metric("@bytes_total", true), "sonde_bytes_total");
  EXPECT_EQ(names.metric("@Bytes", true), "sonde_bytes_2_total");
}

}  // namespace
}  // namespace sonde::output

#include "output/metrics/page.h"

#include <algorithm>
#include <map>
#include <utility>

#include "output/print/text.h"

namespace sonde::output {

namespace {

using artifact::Column;
using Cause = artifact::LossCounter::Cause;
using Metric = Presentation::Metric;

constexpr std::string_view kRunning = "trace_running";
constexpr std::string_view kLost = "trace_lost";
constexpr std::string_view kLeftOut = "trace_series_left_out";

std::string with_label(std::string labels, std::string_view name, std::string_view value) {
  Buffer printable;
  put_escaped(printable, value, "\n");
  labels.append(labels.empty() ? "" : ",").append(name).append("=\"");
  for (const char c : printable.view()) {
    if (c == '\\' || c == '"' || c == '\n') labels += '\\';
    labels += c == '\n' ? 'n' : c;
  }
  return labels + '"';
}

std::string_view type_of(const Column& column) {
  switch (presentation_of(column).metric) {
    case Metric::kGauge:
      return "gauge";
    case Metric::kCounter:
      return "counter";
    case Metric::kCounterIfUnsigned:
      return column.is_signed ? "gauge" : "counter";
    case Metric::kHistogram:
      return "histogram";
    case Metric::kSummary:
      return "summary";
  }
  std::unreachable();
}

bool has_quantiles(const Column& column) { return presentation_of(column).quantiles != nullptr; }

// Every machine must give the same bounds, empty or not, or their buckets cannot be added up.
// A fine hist has thousands, so it gives four for each power of two.
bool is_shown_bound(const Column& column, const BucketRange& range) {
  if (!range.high) return false;
  const auto high = static_cast<uint64_t>(*range.high);
  return !presentation_of(column).is_logarithmic || high == 0 || (high >> __builtin_ctzll(high)) < 8;
}

size_t series_in_row(const artifact::Map& map) {
  size_t count = 0;
  for (const Column& column : map.columns) {
    if (type_of(column) == "histogram") {
      count += column.has_total ? 3 : 2;
      for (uint32_t i = 0; i < artifact::bucket_count(column); ++i) {
        count += is_shown_bound(column, bucket_range(column, i)) ? 1 : 0;
      }
    } else if (type_of(column) == "summary") {
      count += has_quantiles(column) ? 2 + kQuantiles.size() : 2;
    } else {
      ++count;
    }
  }
  return std::max<size_t>(count, 1);
}

std::vector<std::string> label_names(const Snapshot& snapshot) {
  std::vector<std::string> labels;
  if (!snapshot.map().has_key || snapshot.empty()) return labels;
  MetricNames names;
  const Value key{snapshot.key_layout(0), snapshot.key(0)};
  for (size_t i = 0; i < key_part_count(key); ++i)
    labels.push_back(names.label(key_part_name(key.layout, i)));
  return labels;
}

std::string labels_of(Value key, std::span<const std::string> names, ValuePrinter& values) {
  std::string labels;
  Buffer text;
  for (size_t i = 0; i < names.size(); ++i) {
    text.clear();
    const Value part = key_part(key, i);
    values.text(text, part, part.is_stack() ? Style::kCompact : Style::kPlain);
    labels = with_label(std::move(labels), names[i], text.view());
  }
  return labels;
}

}  // namespace

Snapshot merge_by_labels(const Snapshot& snapshot, ValuePrinter& values) {
  const std::vector<std::string> names = label_names(snapshot);
  KeyIndex distinct;
  std::vector<uint32_t> group(snapshot.size());
  for (size_t row = 0; row < snapshot.size(); ++row) {
    group[row] = static_cast<uint32_t>(
        distinct.insert(0, labels_of({snapshot.key_layout(row), snapshot.key(row)}, names, values)));
  }
  return snapshot.grouped(group);
}

bool is_metric(const artifact::Map& map) {
  using enum artifact::Layout::Kind;
  return !map.columns.empty() || map.value.kind == kInteger || map.value.kind == kBool ||
         map.value.kind == kEnum;
}

MetricsPage::MetricsPage(ValuePrinter& values) : values_(&values) {
  names_.metric(kRunning, false);
  names_.metric(kLost, true);
  names_.metric(kLeftOut, false);
}

void MetricsPage::begin_family(std::string_view name, std::string_view type, std::string_view help) {
  for (const std::string_view piece : std::initializer_list<std::string_view>{
           "# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n"}) {
    out_.put(piece);
  }
}

void MetricsPage::add_series(std::string_view name, std::string_view suffix, std::string_view labels,
                             Wide value) {
  out_.put(name);
  out_.put(suffix);
  if (!labels.empty()) out_.put('{');
  out_.put(labels);
  out_.put(labels.empty() ? " " : "} ");
  put_number(out_, value);
  out_.put('\n');
}

void MetricsPage::add_histogram(std::string_view name, const Aggregate& histogram,
                                const std::string& labels) {
  const Column& column = histogram.column();
  const std::vector<Bucket> buckets = histogram.buckets();
  auto next = buckets.begin();
  uint64_t count = 0;
  Buffer bound;
  for (uint32_t index = 0; index < artifact::bucket_count(column); ++index) {
    if (next != buckets.end() && next->index == index) count += (next++)->count;
    const BucketRange range = bucket_range(column, index);
    if (!range.high || !is_shown_bound(column, range)) continue;
    bound.clear();
    put_number(bound, *range.high - 1);
    add_series(name, "_bucket", with_label(labels, "le", bound.view()), count);
  }
  add_series(name, "_bucket", with_label(labels, "le", "+Inf"), count);
  if (column.has_total) add_series(name, "_sum", labels, histogram.total());
  add_series(name, "_count", labels, count);
}

void MetricsPage::add_summary(std::string_view name, const Aggregate& summary, const std::string& labels) {
  const uint64_t count = summary.count();
  if (has_quantiles(summary.column()) && count > 0) {
    const auto found = summary.quantiles();
    for (size_t i = 0; i < found.size(); ++i) {
      add_series(name, "", with_label(labels, "quantile", kQuantiles[i].fraction), found[i]);
    }
  }
  add_series(name, "_sum", labels, summary.total());
  add_series(name, "_count", labels, count);
}

void MetricsPage::add_column(const Rows& rows, const Column& column, std::span<const std::string> labels) {
  const std::string_view type = type_of(column);
  const std::string source = rows.map().name + (column.name.empty() ? "" : ".") + column.name;
  const bool keeps_name =
      column.is_named_as_unsigned && presentation_of(column).metric == Metric::kCounterIfUnsigned;
  const std::string name = names_.metric(source, type == "counter" || keeps_name);
  begin_family(name, type, source + " of the script.");
  // A counter that starts at zero lets rate() see its first events.
  if (rows.size() == 0 && !rows.map().has_key && type == "counter") add_series(name, "", "", 0);
  for (size_t row = 0; row < rows.size(); ++row) {
    const Aggregate aggregate = rows.aggregate(row, column);
    if (type == "histogram") {
      add_histogram(name, aggregate, labels[row]);
    } else if (type == "summary") {
      add_summary(name, aggregate, labels[row]);
    } else {
      add_series(name, "", labels[row], aggregate.value());
    }
  }
}

void MetricsPage::add_plain(const Rows& rows, std::span<const std::string> labels) {
  const std::string name = names_.metric(rows.map().name, false);
  begin_family(name, "gauge", rows.map().name + " of the script.");
  for (size_t row = 0; row < rows.size(); ++row) {
    add_series(name, "", labels[row], widen(rows.value(row).bits(), rows.map().value.is_signed));
  }
}

void MetricsPage::add_map(const Snapshot& snapshot) {
  const artifact::Map& map = snapshot.map();
  if (!is_metric(map)) return;
  const std::vector<std::string> names = label_names(snapshot);
  const Snapshot merged = merge_by_labels(snapshot, *values_);

  const size_t series = series_in_row(map);
  const Rows rows(merged, *values_, std::max<size_t>(kMaxSeriesPerMap / series, 1));
  left_out_.emplace_back(map.name, (rows.full_size() - rows.size()) * series);
  std::vector<std::string> labels(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) labels[row] = labels_of(rows.key(row), names, *values_);
  if (map.columns.empty()) add_plain(rows, labels);
  for (const Column& column : map.columns) add_column(rows, column, labels);
  values_->frames().forget();
}

void MetricsPage::add_losses(std::span<const Loss> losses) {
  const auto labels = [](std::string_view cause, std::string_view probe) {
    return with_label(with_label("", "cause", cause), "probe", probe);
  };
  std::map<std::string, uint64_t> counts;
  for (const artifact::LossCounter& counter : values_->artifact().loss_counters) {
    if (counter.cause != Cause::kWarning && counter.cause != Cause::kOptionalWarning &&
        counter.cause != Cause::kMissingKey) {
      counts[labels(cause_name(counter.cause), counter.probe)] = 0;
    }
  }
  for (const Loss& loss : losses) counts[labels(loss.cause, loss.probe)] += loss.count;

  const std::string name = MetricNames().metric(kLost, true);
  begin_family(name, "counter", "Events, updates and samples that are missing from the results.");
  for (const auto& [series, count] : counts) add_series(name, "", series, count);
}

std::string MetricsPage::finish(bool is_running, std::span<const Loss> losses) {
  const std::string running = MetricNames().metric(kRunning, false);
  begin_family(running, "gauge", "Whether the probes are attached.");
  add_series(running, "", "", is_running ? 1 : 0);

  add_losses(losses);

  const std::string left_out = MetricNames().metric(kLeftOut, false);
  begin_family(left_out, "gauge",
               "Series beyond the " + std::to_string(kMaxSeriesPerMap) + " that each map may have.");
  for (const auto& [map, count] : left_out_) add_series(left_out, "", with_label("", "map", map), count);
  return out_.str();
}

}  // namespace sonde::output

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "output/metrics/naming.h"
#include "output/print/rows.h"
#include "output/sinks/sink.h"

namespace sonde::output {

// Beyond this, a map shows only its greatest rows.
inline constexpr size_t kMaxSeriesPerMap = 20'000;

// Whether the map has numbers to show.
bool is_metric(const artifact::Map& map);

// Prometheus refuses two series with the same labels, however their keys differ. This makes such rows one.
Snapshot merge_by_labels(const Snapshot& snapshot, ValuePrinter& values);

// One answer to a scrape, in Prometheus's text format.
class MetricsPage {
 public:
  explicit MetricsPage(ValuePrinter& values);

  void add_map(const Snapshot& snapshot);
  // Ends the page with sonde's own figures.
  std::string finish(bool is_running, std::span<const Loss> losses);

 private:
  void begin_family(std::string_view name, std::string_view type, std::string_view help);
  void add_series(std::string_view name, std::string_view suffix, std::string_view labels, Wide value);
  void add_plain(const Rows& rows, std::span<const std::string> labels);
  void add_column(const Rows& rows, const artifact::Column& column, std::span<const std::string> labels);
  void add_histogram(std::string_view name, const Aggregate& histogram, const std::string& labels);
  void add_summary(std::string_view name, const Aggregate& summary, const std::string& labels);
  void add_losses(std::span<const Loss> losses);

  ValuePrinter* values_;
  MetricNames names_;
  Buffer out_;
  std::vector<std::pair<std::string, size_t>> left_out_;
};

}  // namespace sonde::output

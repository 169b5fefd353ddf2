#pragma once

#include <set>
#include <string>
#include <string_view>

namespace sonde::output {

// Gives out names that Prometheus takes and its linter likes, each only once.
class MetricNames {
 public:
  // "sonde_" and the words of `name`; "_total" follows for a counter.
  std::string metric(std::string_view name, bool is_accumulator);
  std::string label(std::string_view name);

 private:
  std::string unique(const std::string& stem, std::string_view suffix);

  std::set<std::string> taken_;
};

}  // namespace sonde::output

#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "output/sinks/text_sink.h"

namespace sonde::output {

struct ScreenSize {
  size_t lines = 24;
  size_t columns = 80;
  bool operator==(const ScreenSize&) const = default;
};

// Shows each interval's maps as tables that replace the last ones, greatest rows first. What the
// script prints besides goes in a few lines below them.
class TopSink : public TextSink {
 public:
  TopSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out, Writer& err);

  void attached_probes(uint64_t /*count*/) override {}
  void begin_exit_maps() override;
  void map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) override;
  void begin_interval() override {}  // the heading has the time
  void end_interval() override;
  void visit_kept_values(const ValueVisitor& visit) const override;
  void idle() override;
  Result<> finish() override;

 private:
  struct Shown {
    Snapshot snapshot;
    uint64_t top;
    uint64_t divisor;
  };
  using Lines = std::vector<std::string>;

  [[nodiscard]] ScreenSize screen_size() const;
  Lines lines_of(const Shown& shown, ScreenSize room);
  Lines map_lines(ScreenSize room);
  void keep_last_messages();
  void draw();

  Writer* screen_;
  Writer messages_;
  std::string title_;
  std::string time_;
  std::map<std::string, Shown> arriving_;
  std::map<std::string, Shown> shown_;
  std::optional<ScreenSize> drawn_for_;
};

}  // namespace sonde::output

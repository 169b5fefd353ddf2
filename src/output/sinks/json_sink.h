#pragma once

#include <optional>
#include <string>

#include "output/print/clock.h"
#include "output/sinks/text_sink.h"

namespace sonde::output {

// One JSON object on each line.
class JsonSink : public TextSink {
 public:
  JsonSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out, Writer& err)
      : TextSink(options, artifact, names, out, err), has_timestamps_(options.timestamps) {}

  void event(uint32_t action, std::string_view arguments) override;
  void cat_output(std::string_view bytes) override { text_record("cat", bytes); }
  void system_output(std::string_view bytes) override { text_record("syscall", bytes); }
  void attached_probes(uint64_t count) override;
  void begin_exit_maps() override {}
  void map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) override;
  void begin_interval() override { interval_time_ = wall_time(); }
  void end_interval() override { interval_time_.reset(); }
  void warning(std::string_view message, uint32_t location, uint64_t count) override;
  void losses_so_far(std::span<const Loss> losses) override;
  void losses(std::span<const Loss> losses) override;
  void begin_test(std::string_view name) override;
  void end_test(const TestResult& result) override;
  void test_results(std::span<const TestResult> /*results*/) override {}
  void bench_results(std::span<const BenchResult> results) override;

 private:
  [[nodiscard]] std::string time_member() const;
  Buffer& begin_record(std::string_view type, std::string_view first_name);
  void text_record(std::string_view type, std::string_view text);
  void begin_message(std::string_view type, std::string_view message, uint32_t location);

  Buffer text_;
  bool has_timestamps_;
  std::optional<uint64_t> interval_time_;  // which all the maps of an interval share
  bool in_test_ = false;                   // its output is text inside its result
};

}  // namespace sonde::output

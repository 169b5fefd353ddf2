#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/report.h"
#include "output/print/event_printer.h"
#include "output/print/value_printer.h"
#include "output/sinks/sink.h"

namespace sonde::output {

// Text for people. The other sinks build on it for whatever they do not show in their own way.
class TextSink : public Sink {
 public:
  TextSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out,
           Writer& err);

  void event(uint32_t action, std::string_view arguments) override;
  void set_time(std::optional<uint64_t> time) override { time_ = time; }
  std::string formatted(uint32_t action, std::string_view arguments) override;
  Result<std::string> shell_command(uint32_t action, std::string_view arguments) override;
  void cat_output(std::string_view bytes) override;
  void system_output(std::string_view bytes) override;
  void attached_probes(uint64_t count) override;
  void begin_exit_maps() override;
  void map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) override;
  void begin_interval() override;
  void end_interval() override;
  void warning(std::string_view message, uint32_t location, uint64_t count) override;
  void losses_so_far(std::span<const Loss> losses) override;
  void losses(std::span<const Loss> losses) override;
  void begin_test(std::string_view name) override;
  void end_test(const TestResult& result) override;
  void test_results(std::span<const TestResult> results) override;
  void bench_results(std::span<const BenchResult> results) override;
  void idle() override;
  Result<> finish() override;

 protected:
  [[nodiscard]] const artifact::Artifact& artifact() const { return values_.artifact(); }
  [[nodiscard]] bool shows_warnings() const { return shows_warnings_; }
  [[nodiscard]] Style style() const { return style_; }
  // Of the output at hand, by CLOCK_MONOTONIC.
  [[nodiscard]] uint64_t time() const { return time_ ? *time_ : now(); }
  ValuePrinter& values() { return values_; }
  EventPrinter& events() { return events_; }
  Writer& out() { return *out_; }

  // Until release(), data and messages go to these instead.
  void divert(Writer& out, Writer& err);
  void release() { divert(*real_out_, *real_err_); }
  Writer& test_output() { return test_output_; }

 private:
  void message(const artifact::Action& action, uint32_t index, std::string_view arguments);
  void report(const Report& report);
  void put_tag(std::string_view tag, bool is_good);

  ValuePrinter values_;
  EventPrinter events_;
  Writer* real_out_;
  Writer* real_err_;
  Writer* out_;
  Writer* err_;
  Writer test_output_;
  Style style_;
  bool shows_warnings_;
  std::optional<uint64_t> time_;
  uint64_t stamped_period_;  // of --every, under --timestamps
  bool interval_has_rows_ = false;
};

}  // namespace sonde::output

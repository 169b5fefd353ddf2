#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "output/data/call_tree.h"
#include "output/sinks/text_sink.h"

namespace sonde::output {

// A timeline in Chrome's trace event format: an array with an event on each line. Messages go to `err` as
// text.
class TraceSink : public TextSink {
 public:
  TraceSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out,
            Writer& err);
  TraceSink(const TraceSink&) = delete;
  TraceSink& operator=(const TraceSink&) = delete;
  // A run that fails before it begins leaves a whole array too.
  ~TraceSink() override { file_.finish(); }

  void event(uint32_t action, std::string_view arguments) override;
  void cat_output(std::string_view bytes) override { text_instant("cat", bytes, own_track()); }
  void system_output(std::string_view bytes) override { text_instant("system", bytes, own_track()); }
  void begin_exit_maps() override {}
  void map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) override;
  void begin_interval() override {}
  void losses(std::span<const Loss> losses) override;
  void idle() override;
  Result<> finish() override;

 private:
  // A moment on a thread's track.
  struct Place {
    uint64_t pid = 0;
    uint64_t tid = 0;
    uint64_t time = 0;  // CLOCK_MONOTONIC
  };

  [[nodiscard]] Place own_track() const;
  Buffer& begin_event(char phase, std::string_view category, std::string_view name, const Place& place);
  void instant(std::string_view category, std::string_view name, const Place& place, std::string_view args);
  void text_instant(std::string_view category, std::string_view text, const Place& place);
  Place track_of(const CallTree& tree);
  Place put_tree(const CallTree& tree);
  void name_track(std::string_view kind, const Place& place, std::string_view name);

  Writer& file_;
  uint64_t own_pid_;
  bool is_empty_ = true;
  std::map<std::pair<uint64_t, uint64_t>, std::string> track_names_;  // by pid and tid
  Buffer text_;
};

}  // namespace sonde::output

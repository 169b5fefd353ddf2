#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/collect/garbage_collector.h"
#include "runtime/collect/reader.h"
#include "runtime/control/controls.h"
#include "runtime/process/child.h"

namespace sonde::runtime {

// A loaded script and its life: begin, any number of starts and stops, and end.
class Session final : public Controls {
 public:
  // `child` may be null.
  Session(const artifact::Artifact& artifact, const Options& options, const Object& object, Ring ring,
          Child* child, host::Host& host, Outlet outlet);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  // Attaches the probes, which do nothing yet.
  Result<> attach();
  // Runs the begin probes, then starts unless they exit or the trace is to begin paused. `announce` is called
  // once, before any output, and as late as can be.
  Result<> begin(std::function<void()> announce);
  // Runs the self:signal probes of the signals that have come.
  Result<> deliver_signals();
  // Runs the interval probes that the kernel has skipped, and says when to call again.
  uint64_t make_up_ticks() { return probes_.timekeeper().make_up(); }
  // --every.
  Result<> print_interval();
  // Call a few times a second: frees the names that no result can need any more.
  Result<> sweep();
  // Stops, runs the end probes, prints the maps and reports what was lost.
  Result<> end();

  // A probe has called exit(), or a signal has asked for the end.
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] int exit_code() const { return static_cast<int>(object_.state().exit_code & 0xff); }
  [[nodiscard]] const Probes& probes() const { return probes_; }
  Reader& reader() { return reader_; }

  Result<> start() override;
  Result<> stop() override;
  Result<> reset() override;
  Status status() override;
  Result<output::Snapshot> snapshot(uint32_t map, Extent extent) override;
  std::vector<output::Loss> losses() override { return reader_.losses(); }
  [[nodiscard]] const artifact::Artifact& artifact() const override { return artifact_; }
  output::Names& names() override { return outlet_.names; }

 private:
  [[nodiscard]] bool is_due(size_t program, artifact::Hook hook) const;
  void go_live();
  Result<> halt();

  const artifact::Artifact& artifact_;
  const Options& options_;
  const Object& object_;
  Child* child_;
  host::Host& host_;
  Outlet outlet_;
  Barrier barrier_;
  Probes probes_;
  Reader reader_;
  GarbageCollector garbage_collector_;
  std::vector<uint32_t> maps_by_name_;
  std::map<uint32_t, output::Snapshot> past_intervals_;  // kept only for metrics
  bool live_ = false;
};

}  // namespace sonde::runtime

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "runtime/collect/garbage_collector.h"
#include "runtime/collect/map_store.h"
#include "runtime/collect/reader.h"
#include "runtime/collect/unwound_calls.h"
#include "runtime/control/controls.h"
#include "runtime/deadline.h"

namespace sonde::runtime {

// A loaded script and its life: begin, any number of starts and stops, and end.
class Session final : public Controls {
 public:
  Session(const RunContext& context, const Object& object, Ring ring);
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
  void report_replacements() { probes_.report_replacements(); }
  // Call it when cpu_descriptor() is readable, or now and then if that is -1.
  Result<> follow_cpus();
  [[nodiscard]] int cpu_descriptor() const { return cpus_ ? cpus_->descriptor() : -1; }
  // Prints and clears the aggregations, for --every.
  Result<> print_interval();
  // Call a few times a second: frees the names that no result can need any more.
  Result<> collect_garbage();
  // Stops the probes for good. Their links close in the background, and their records stay in the ring.
  Result<> halt();
  // Stops, runs the end probes, and prints the maps.
  Result<> end();

  // A probe has called exit(), or the caller has asked for the end. It is safe on any thread.
  [[nodiscard]] bool is_over() const;
  // When --for runs out; kNever until begin has run. These two are safe on any thread too.
  [[nodiscard]] uint64_t end_time() const { return end_time_; }
  [[nodiscard]] bool is_time_up() const { return now() >= end_time_; }
  // When the begin probes had run. --for and --every count from then.
  [[nodiscard]] uint64_t began_at() const { return began_at_; }
  [[nodiscard]] int exit_code() const { return static_cast<int>(object_.state().exit_code & 0xff); }
  [[nodiscard]] const Probes& probes() const { return probes_; }
  Reader& reader() { return reader_; }

  Result<> start() override;
  Result<> stop() override;
  Result<> reset() override;
  Status status() override;
  Result<output::Snapshot> snapshot(uint32_t map, Extent extent) override;
  std::vector<output::Loss> losses() override;
  [[nodiscard]] const artifact::Artifact& artifact() const override { return context_.artifact; }
  output::Names& names() override { return context_.names; }

 private:
  [[nodiscard]] bool is_due(size_t program, artifact::Hook hook) const;
  Result<> go_live();
  Result<> stop_programs();
  Result<> wait_for_programs();
  void add_to_past_intervals(uint32_t map, const output::Snapshot& rows);

  const RunContext& context_;
  const Object& object_;
  Ring ring_;
  Barrier barrier_;
  MapStore maps_;
  Probes probes_;
  Reader reader_;
  GarbageCollector garbage_collector_;
  std::vector<uint32_t> maps_by_name_;
  std::map<uint32_t, output::Snapshot> past_intervals_;  // kept only for metrics
  std::map<uint32_t, uint64_t> forgotten_rows_;          // how many rows each of those has had no room for
  uint64_t began_at_ = 0;
  std::atomic<uint64_t> end_time_ = kNever;
  bool begins_paused_;
  UnwoundCalls unwound_calls_{context_.artifact, object_};
  std::optional<host::CpuWatcher> cpus_;  // if anything is opened for each CPU
  bool live_ = false;
};

}  // namespace sonde::runtime

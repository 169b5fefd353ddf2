#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "output/sinks/sink.h"
#include "runtime/attach/probes.h"
#include "runtime/collect/loss_counters.h"
#include "runtime/collect/map_store.h"
#include "runtime/collect/packets.h"
#include "runtime/collect/ring.h"
#include "runtime/deadline.h"
#include "runtime/process/patience.h"
#include "runtime/run_context.h"

namespace sonde::runtime {

// Takes in all that the programs produce, and performs the action of each record.
class Reader {
 public:
  Reader(const RunContext& context, const Object& object, Ring& ring, MapStore& maps, Probes& probes);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  Result<> open_packets() { return packets_.open(object_, context_.host); }
  Result<> open_packets_on(int cpu) { return packets_.open_on(cpu); }

  // Handles a bounded number of records, so that the caller stays responsive. False if more is ready.
  Result<bool> read_some();
  // Handles all that is there at the time of the call.
  Result<> read_all();
  // Does `work`, which runs programs on this thread, and handles what they produce.
  Result<> read_during(const std::function<void()>& work);
  // Runs a program on this thread, and handles what it produces.
  Result<uint32_t> run(size_t program);

  // Runs a begin probe. What it prints is left in the ring as far as can be, to be handled once the probes
  // are live: people and programs take that output as the sign that tracing has begun. `announce` is called
  // before any record that cannot wait.
  Result<> run_begin(size_t program, const std::function<void()>& announce);

  // From this time on, or from a request for the end, cat() and system() are soon given up: see Patience.
  // A command that the script has asked for before its exit() is hurried only by the request.
  void hurry_at(uint64_t deadline);
  // The commands of the end probes are hurried only by a request that comes after this call.
  void expect_end_probes();

  // Whether anything has come since the last call.
  bool was_busy();
  [[nodiscard]] uint64_t error_count() const { return errors_; }

  void warn_with_counts() { counters_.warn_with_counts(context_.sink); }
  // What the programs could not record or send, and the actions that were given up.
  [[nodiscard]] std::vector<output::Loss> losses() const;

 private:
  void handle(std::string_view record);
  Result<> perform(uint32_t action, std::string_view arguments);
  void cat(uint32_t action, std::string_view arguments);
  void system(uint32_t action, std::string_view arguments);
  [[nodiscard]] bool should_hurry_commands() const;
  Result<> finish_turn();

  const RunContext& context_;
  const Object& object_;
  Ring& ring_;
  MapStore& maps_;
  Probes& probes_;
  Ring::Visitor handler_;
  LossCounters counters_;
  Packets packets_;
  Patience patience_;
  uint64_t deadline_ = kNever;
  bool in_end_probes_ = false;
  bool was_end_requested_before_ = false;   // before the end probes
  std::map<uint32_t, uint64_t> abandoned_;  // how often each action was given up
  Result<> status_;
  uint64_t errors_ = 0;
  uint64_t seen_ = 0;
};

}  // namespace sonde::runtime

#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "output/sinks/sink.h"
#include "runtime/attach/probes.h"
#include "runtime/collect/loss_counters.h"
#include "runtime/collect/map_store.h"
#include "runtime/collect/packets.h"
#include "runtime/collect/ring.h"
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

  // Whether anything has come since the last call.
  bool was_busy();
  [[nodiscard]] uint64_t error_count() const { return errors_; }

  void warn_with_counts() { counters_.warn_with_counts(context_.sink); }
  // What the programs could not record or send.
  [[nodiscard]] std::vector<output::Loss> losses() const;

 private:
  void handle(std::string_view record);
  Result<> perform(uint32_t action, std::string_view arguments);
  void cat(uint32_t action, std::string_view arguments);
  void system(uint32_t action, std::string_view arguments);
  Result<> finish_turn();

  const RunContext& context_;
  const Object& object_;
  Ring& ring_;
  MapStore& maps_;
  Probes& probes_;
  Ring::Visitor handler_;
  LossCounters counters_;
  Packets packets_;
  Result<> status_;
  uint64_t errors_ = 0;
  uint64_t seen_ = 0;
};

}  // namespace sonde::runtime

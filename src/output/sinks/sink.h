#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "artifact/artifact.h"
#include "base/options.h"
#include "output/data/names.h"
#include "output/data/snapshot.h"
#include "output/sinks/writer.h"

namespace sonde::output {

using Format = Options::Format;

// Events, updates or samples that are missing from the results.
struct Loss {
  std::string cause;  // a stable word, such as cause_name() gives; "missed_runs" for the kernel's own count
  std::string probe;
  std::string detail;  // as artifact::LossCounter has it
  uint64_t count = 0;
  uint32_t location = 0;
};

// "ring_full", "map_full", ...
std::string_view cause_name(artifact::LossCounter::Cause cause);

struct TestResult {
  std::string name;
  bool passed = false;
  uint64_t nanoseconds = 0;
};

struct BenchResult {
  std::string name;
  uint64_t nanoseconds = 0;  // of one run
  uint64_t iterations = 0;
};

// Where all that a script has to say ends up.
class Sink {
 public:
  virtual ~Sink() = default;

  // Prints a record of kPrintf, kErrorf, kWarnf, kPrint, kTime or kJoin. `arguments` is what follows
  // the abi::RecordHeader.
  virtual void event(uint32_t action, std::string_view arguments) = 0;
  // Until it is called with nothing, the output is that of a probe which ran then, by CLOCK_MONOTONIC.
  virtual void set_time(std::optional<uint64_t> time) = 0;
  // The path of a kCat, or the command of a kSystem as messages show it.
  virtual std::string formatted(uint32_t action, std::string_view arguments) = 0;
  // The command of a kSystem as the shell is to get it.
  virtual Result<std::string> shell_command(uint32_t action, std::string_view arguments) = 0;
  virtual void cat_output(std::string_view bytes) = 0;
  virtual void system_output(std::string_view bytes) = 0;

  virtual void attached_probes(uint64_t count) = 0;
  // Call before the maps are printed at exit, even if there are none: text has blank lines here.
  virtual void begin_exit_maps() = 0;
  // A `top` or `divisor` of zero is none.
  virtual void map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) = 0;
  // Call these before and after the maps of each --every interval.
  virtual void begin_interval() = 0;
  virtual void end_interval() = 0;
  // The keys and values that it holds in order to print them again.
  virtual void visit_kept_values(const ValueVisitor& /*visit*/) const {}

  // A run-time warning at artifact.locations[location]: first with a count of zero, as it happens,
  // and at exit with its count.
  virtual void warning(std::string_view message, uint32_t location, uint64_t count) = 0;
  // While the run goes on: the totals until now, which losses() will give again.
  virtual void losses_so_far(std::span<const Loss> losses) = 0;
  // Call once, at exit. It words each cause and its remedy.
  virtual void losses(std::span<const Loss> losses) = 0;
  // What a test prints between these two is kept, and shown in text only if it fails.
  virtual void begin_test(std::string_view name) = 0;
  virtual void end_test(const TestResult& result) = 0;
  // The summary, after the last test.
  virtual void test_results(std::span<const TestResult> results) = 0;
  virtual void bench_results(std::span<const BenchResult> results) = 0;

  // Call before each sleep of the reader, and on SIGWINCH: it writes what is due.
  virtual void idle() = 0;
  // Writes the profile, if this is one, and flushes. The error is that of `out`, or of the profile.
  virtual Result<> finish() = 0;
};

// Data goes to `out` and messages to `err`. All four must outlive the sink. It fails if the format
// cannot show this script or go to this place: a profile without stacks, or pprof to a terminal.
Result<std::unique_ptr<Sink>> make_sink(const Options& options, const artifact::Artifact& artifact,
                                        Names& names, Writer& out, Writer& err);

}  // namespace sonde::output

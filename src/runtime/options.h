#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "output/sinks/sink.h"
#include "output/sinks/writer.h"

namespace sonde::runtime {

// One `--name` or `--name=value` after the double dash.
struct NamedParameter {
  std::string name;
  std::optional<std::string> value;
};

// All that the command line says about a run, for a script and for a bundle alike.
struct Options {
  enum class Mode : uint8_t { kTrace, kTest, kBench };

  Mode mode = Mode::kTrace;
  std::vector<std::string> parameters;
  std::vector<NamedParameter> named;
  std::optional<std::string> command;  // -c
  int pid = 0;                         // -p
  bool follow = false;

  output::Format format = output::Format::kText;
  output::Writer::Buffering buffering = output::Writer::Buffering::kLine;
  std::string output_path;
  std::string title;  // names the script in a flame graph and under --top
  bool top = false;
  bool quiet = false;
  bool verbose = false;
  bool warnings = true;
  bool all_warnings = false;  // -k
  bool debug_libbpf = false;
  bool debug_verifier = false;

  bool dry_run = false;
  bool paused = false;
  uint64_t duration_ns = 0;  // --for
  uint64_t every_ns = 0;
  std::string control_path;
  std::string metrics_address;
};

}  // namespace sonde::runtime

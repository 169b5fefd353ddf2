#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// One `--name` or `--name=value` after the double dash.
struct NamedParameter {
  std::string name;
  std::optional<std::string> value;
};

// What the command line asks of the compiler, the runtime and the output. The table in cli/flags.cpp fills
// it in, and every stage is given all of it.
struct Options {
  enum class Mode : uint8_t { kTrace, kTest, kBench };
  enum class Format : uint8_t { kText, kJson, kFolded, kPprof, kFlamegraph, kTrace };

  // The script.
  Mode mode = Mode::kTrace;
  std::vector<std::string> parameters;  // $1, $2, ...
  std::vector<NamedParameter> named;
  std::vector<std::string> include_directories;  // -I
  std::vector<std::string> includes;             // --include
  std::optional<std::string> probe_filter;
  bool unsafe = false;
  bool only_checks = false;      // --check or --mode codegen: nobody has said how the script will be run
  bool assume_present = false;   // --mode codegen: a kernel function or probe type need not exist here
  bool portable = false;         // --aot: no fact of this machine may be built in
  bool read_environment = true;  // tests turn it off, so that BPFTRACE_* cannot change their results

  // What is traced, and for how long.
  std::optional<std::string> command;  // -c
  int pid = 0;                         // -p
  bool follow = false;
  std::string cgroup;  // these two as they were typed
  std::string container;
  std::string cgroup_directory;  // what either turned out to name
  int container_pid = 0;         // a process of the container
  bool dry_run = false;
  uint64_t duration_ns = 0;  // --for

  // The output.
  Format format = Format::kText;
  uint64_t every_ns = 0;
  bool top = false;  // redraws on a terminal; elsewhere the tables follow one another
  bool timestamps = false;
  bool rotate = false;
  std::string output_path;    // -o
  bool warnings = true;       // --no-warnings silences warnings, but not losses
  bool all_warnings = false;  // -k
  std::string title;          // names the script in a flame graph and under --top
  bool quiet = false;
  bool verbose = false;
  bool debug_libbpf = false;
  bool debug_verifier = false;

  // Running as a service.
  std::string control_path;
  bool paused = false;
  std::string metrics_address;

  // The process through whose eyes binaries are sought, or 0.
  [[nodiscard]] int viewer() const { return pid != 0 ? pid : container_pid; }

  [[nodiscard]] bool writes_profile() const {
    return format == Format::kFolded || format == Format::kPprof || format == Format::kFlamegraph;
  }

  [[nodiscard]] bool times_records() const {
    return format == Format::kTrace || (format == Format::kJson && timestamps);
  }

  // What the compiled code must be ready for. A bundle gets its flags only when it runs, so it must be
  // ready for all of them.
  [[nodiscard]] bool may_have_child() const { return only_checks ? pid == 0 : portable || command; }
  [[nodiscard]] bool may_time_records() const { return portable || times_records(); }
  [[nodiscard]] bool may_follow() const { return portable || follow; }
  [[nodiscard]] bool may_choose_cgroup() const { return portable || !cgroup_directory.empty(); }
  [[nodiscard]] bool may_show_all_warnings() const { return portable || all_warnings; }
  [[nodiscard]] bool may_serve_metrics() const { return portable || !metrics_address.empty(); }
  [[nodiscard]] bool runtime_may_clear_maps() const {
    return portable || every_ns != 0 || !control_path.empty();
  }

  // The last value that was given for a named parameter, or else nothing.
  [[nodiscard]] std::string_view named_value(std::string_view name) const {
    std::string_view value;
    for (const NamedParameter& parameter : named) {
      if (parameter.name == name) value = parameter.value ? std::string_view(*parameter.value) : "";
    }
    return value;
  }
};

}  // namespace sonde

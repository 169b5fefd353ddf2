#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <optional>
#include "artifact/config.h"
#include "artifact/probe.h"
#include "base/diagnostics.h"
#include "base/options.h"
#include "host/host.h"
#include "host/sites/attach_point.h"
#include "host/sites/problem.h"

// Which places of this machine an attach point names, and which of them are unsafe to probe. The compiler,
// -l and the runner of bundles all ask here.
namespace sonde::sites {

struct Family;

// How the returns of user functions are probed. A bundle may have the code for only one way.
enum class ReturnProbes : uint8_t { kAsNeeded, kAtWaypoints, kByKernel };

struct Warning {
  Tag tag;
  Error text;
};

// What a family may consult.
struct Environment {
  const Options& options;
  const artifact::Config& config;
  host::Host& host;
  bool is_listing = false;
  bool reads_args = false;          // the body of the probe does, so their types must be known
  bool reads_call = true;           // see artifact::Program
  bool reads_by_convention = true;  // argN, retval or registers, which an inlined copy does not have
  bool is_for_span = false;
  // The script runs without this attach point. It may well name the successor too, which would count twice.
  bool may_be_absent = false;
  ReturnProbes return_probes = ReturnProbes::kAsNeeded;
  std::vector<Warning>* warnings = nullptr;

  // Of what a wildcard has skipped.
  void warn(std::string message, std::string help, Tag tag = "probe-skipped"_tag) const {
    if (warnings != nullptr && config.missing_probes != artifact::Config::Policy::kAllow)
      warnings->push_back({tag, {.message = std::move(message), .help = std::move(help)}});
  }
  // Whether a function that is gone may be replaced by its successor, and the warning that says so.
  [[nodiscard]] bool may_bridge() const {
    return !may_be_absent && config.missing_probes == artifact::Config::Policy::kError;
  }
  void note_bridge(std::string message, std::string help) const {
    if (warnings != nullptr)
      warnings->push_back({"probe-bridged"_tag, {.message = std::move(message), .help = std::move(help)}});
  }
  [[nodiscard]] bool assumes_present() const { return options.assume_present || options.portable; }
  // Whether anyone will read why a probe is missing. Suggestions take a search of all the names.
  [[nodiscard]] bool explains_absence() const {
    return !is_listing && config.missing_probes != artifact::Config::Policy::kAllow;
  }
  // Whether the kernel has a probe type, unless the script is not to run here.
  [[nodiscard]] Outcome<> require(host::Feature feature) const;
};

enum class SpanKind : uint8_t { kNone, kSyscall, kFunction, kOffCpu, kMarkers };

// A place that was found in debug information.
struct SourcePlace {
  std::string debug_file;  // of the kernel; otherwise the match's binary has it
  uint64_t address = 0;    // at link time
  void* scope = nullptr;   // the entry of DWARF for the function or the inlined copy that is meant
  uint32_t line = 0;       // 0 for the start of that
  bool is_in_copy = false;
};

// One place that an attach point names.
struct Match {
  const Family* family = nullptr;  // that it belongs to
  artifact::Hook hook = artifact::Hook::kBegin;
  artifact::Site site;
  std::string binary;     // as the host knows it, for a place in user space
  std::string arguments;  // of a USDT probe
  std::string listed_as;  // if not as Site::name
  std::optional<SourcePlace> source;
  SpanKind span_kind = SpanKind::kNone;
  bool uses_waypoints = false;   // see artifact::Program
  std::shared_ptr<Match> entry;  // of a span, or of a return probe that uses waypoints
};
using Matches = std::vector<Match>;

// A kind of probe. To add one, define it in a file of its own and name it in matcher.cpp.
struct Family {
  std::string_view name;
  std::string_view aliases;  // separated by spaces
  std::string_view summary;  // when it fires, for --help
  std::string_view usage;    // the help for a malformed attach point
  // The parts that find a word, written {}, among all of its probes; empty if they cannot be listed.
  std::string_view search;
  size_t min_parts = 0;
  size_t max_parts = 0;

  // Never empty: when nothing matches, the problem says why.
  Outcome<Matches> (*match)(std::span<const std::string> parts, const Environment& env) = nullptr;
};

extern const Family kBegin, kEnd, kTest, kBench, kSelf;
extern const Family kInterval, kProfile;
extern const Family kSoftware, kHardware;
extern const Family kWatchpoint;
extern const Family kTracepoint;
extern const Family kRawTracepoint;
extern const Family kKprobe, kKretprobe;
extern const Family kFentry, kFexit;
extern const Family kUprobe, kUretprobe;
extern const Family kUsdt;
extern const Family kIterator;
extern const Family kSpan;
// These two match nothing themselves: they mark the halves of spans.
extern const Family kSyscallSpan, kOffCpuSpan;

std::span<const Family* const> families();
const Family* find_family(std::string_view name);  // or by an alias

// Checks the number of parts, and asks the family.
Outcome<Matches> match_family(const Family& family, std::span<const std::string> parts,
                              const Environment& env);
// The provider may have wildcards.
Outcome<Matches> match_attach_point(const AttachPoint& point, const Environment& env);

}  // namespace sonde::sites

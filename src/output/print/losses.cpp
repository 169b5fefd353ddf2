#include "output/print/losses.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "output/print/text.h"

namespace sonde::output {

namespace {

using Cause = artifact::LossCounter::Cause;

struct Wording {
  std::string_view cause;
  std::string_view message;  // {0} is the count, {1} an "s" unless that is one, {2} the detail
  std::string_view help;
};

constexpr auto kWordings = std::to_array<Wording>({
    {"ring_full", "Lost {0} event{1}: the ring buffer was full",
     "print less, aggregate in a map, or raise perf_rb_pages in the config block"},
    {"map_full", "Lost {0} update{1} of {2}: the map was full",
     "delete keys that are done with, or raise max_map_keys or the size in the map's declaration"},
    {"map_update", "Lost {0} update{1} of {2}: the kernel had no memory for the row, or it was too contended",
     ""},
    {"missing_key", "delete() found no such key in {2} {0} time{1}", ""},
    {"no_frame", "Lost {0} run{1} of the probe: no scratch memory was free",
     "use shorter strings and stacks, or lower max_strlen, so that the probe's values fit its stack"},
    {"stack_lost", "Lost {0} stack{1} that could not be captured", ""},
    {"stack_cut", "Cut {0} stack{1} short, at the frame [truncated]",
     "if they are too deep, ask for more frames, as in dw_ustack(1024); otherwise some code has neither call "
     "frame information nor a frame pointer"},
    {"stack_late",
     "Unwound {0} stack{1} only after the probe had run, so the script could not tell which others are equal",
     "maps that are printed whole are right; this passes once sonde has read the files of a new program"},
    {"read_failed", "{0} read{1} of memory failed, and gave zero or an empty string",
     "the pointer was bad or its page was not resident; a syscall's strings are resident at its exit"},
    {"unpaired_span", "Left out {0} span{1} whose entry and return were not both seen", ""},
    {"unwound", "Left out {0} call{1} that never returned",
     "an exception, a panic, longjmp, or the end of the thread or process cut them short"},
    {"return_unseen", "Left out {0} call{1} whose return could not be seen",
     "the function ended in a jump to code without a probe, or too many calls were open"},
    {"tree_cut", "Cut {0} call tree{1} short: there was no room for all the calls",
     "name fewer calls in calltree(), or use a span further in"},
    {"scaled_count", "Estimated {2} in {0} span{1}, because the counter was shared with other events",
     "read fewer hardware counters at once"},
    {"reentered", "Skipped {0} run{1} of the probe inside another probe, where it could have hung the kernel",
     "most such runs are caused by tracing itself; probe functions that BPF programs do not call"},
    {"missed_runs", "Lost {0} run{1} that the kernel skipped, because another probe was running on that CPU",
     ""},
    {"missed_returns",
     "Lost {0} return{1} that the kernel did not watch for: too many calls were open at once, or they began "
     "inside a kprobe",
     "the calls of every process take up the kernel's slots; fexit and span:fentry need none"},
    {"missed_ticks", "Lost {0} tick{1} of the timer, for which the probe did not get to run in time", ""},
    {"throttled", "Lost samples: the kernel paused the event {0} time{1}, because they came too quickly",
     "sample less often, or raise the sysctl kernel.perf_event_max_sample_rate"},
    {"preempted",
     "May have lost events: sonde was preempted {0} time{1} in a call on a map, and this kernel then skips "
     "tracepoints and kprobes without counting them",
     "give sonde CAP_SYS_NICE, or print maps only at exit"},
    {"abandoned", "Gave up on {0} call{1} that would have delayed the end of the run",
     "a command that must finish belongs in the end probe, or before exit()"},
    {"metrics_full", "Forgot the total{1} of {0} row{1} of {2}: it has had too many keys",
     "a key that comes back counts from zero; use keys that have fewer values"},
});

}  // namespace

std::string_view cause_name(Cause cause) {
  switch (cause) {
    case Cause::kRingFull:
      return "ring_full";
    case Cause::kMapFull:
      return "map_full";
    case Cause::kMapUpdate:
      return "map_update";
    case Cause::kMissingKey:
      return "missing_key";
    case Cause::kNoFrame:
      return "no_frame";
    case Cause::kStackLost:
      return "stack_lost";
    case Cause::kStackCut:
      return "stack_cut";
    case Cause::kStackLate:
      return "stack_late";
    case Cause::kReadFailed:
      return "read_failed";
    case Cause::kUnpairedSpan:
      return "unpaired_span";
    case Cause::kUnwound:
      return "unwound";
    case Cause::kReturnUnseen:
      return "return_unseen";
    case Cause::kTreeCut:
      return "tree_cut";
    case Cause::kScaledCount:
      return "scaled_count";
    case Cause::kReentered:
      return "reentered";
    default:
      return "warning";
  }
}

const Location& location_at(const artifact::Artifact& artifact, uint32_t index) {
  static const Location nowhere;
  return index < artifact.locations.size() ? artifact.locations[index] : nowhere;
}

Report describe(const Loss& loss, const artifact::Artifact& artifact) {
  Report report{.severity = Severity::kWarning, .location = location_at(artifact, loss.location)};
  const auto* const wording = std::ranges::find(kWordings, loss.cause, &Wording::cause);
  if (wording == kWordings.end()) {
    report.message = fmt::format("Lost {}: {}", loss.count, loss.detail.empty() ? loss.cause : loss.detail);
  } else {
    report.message =
        fmt::format(fmt::runtime(wording->message), loss.count, loss.count == 1 ? "" : "s", loss.detail);
    report.help = wording->help;
  }
  if (!loss.probe.empty()) report.message += fmt::format(" (in {})", loss.probe);
  return report;
}

void put_loss_json(Buffer& out, const Loss& loss) {
  out.put(R"({"cause": )");
  put_json_string(out, loss.cause);
  out.put(R"(, "probe": )");
  put_json_string(out, loss.probe);
  if (!loss.detail.empty()) {
    out.put(R"(, "detail": )");
    put_json_string(out, loss.detail);
  }
  out.put(loss.cause == cause_name(Cause::kRingFull) ? R"(, "events": )" : R"(, "count": )");
  out.put_unsigned(loss.count);
  out.put('}');
}

}  // namespace sonde::output

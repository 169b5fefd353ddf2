#include "runtime/load/verifier_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/text.h"

namespace sonde::runtime {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLocation = "; location ";  // the compiler's line info, then the number
constexpr std::string_view kLogBegin = "-- BEGIN PROG LOAD LOG --\n";
constexpr std::string_view kLogEnd = "-- END PROG LOAD LOG --";
constexpr size_t kReasonLines = 3;

// An instruction or the state at one: "12: (85) call ...", "from 3 to 7: ...".
bool is_trace(std::string_view line) {
  const size_t digits = line.find_first_not_of(kDigits);
  return (digits != 0 && digits != std::string_view::npos && line[digits] == ':') ||
         line.starts_with("from ");
}

bool is_noise(std::string_view line) {
  constexpr std::array<std::string_view, 9> kStarts{"processed ",   "verification time", "stack depth",
                                                    "mark_precise", "last_idx",          "regs=",
                                                    "caller:",      "callee:",           " "};
  return line.empty() ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return line.starts_with(start); });
}

void read_log(std::string_view log, Refusal& refusal) {
  std::vector<std::string_view> closing;  // what follows the last instruction
  while (!log.empty()) {
    const std::string_view line = take_until(log, '\n');
    if (line.starts_with("; ")) {
      // Lines of imported C leave the place at the call.
      if (line.starts_with(kLocation))
        std::from_chars(line.substr(kLocation.size()).begin(), line.end(), refusal.location);
    } else if (is_trace(line)) {
      closing.clear();
    } else if (line.starts_with("Verification failed")) {
      break;  // new kernels go on to explain, in terms of C
    } else if (!is_noise(line)) {
      closing.push_back(line);
    }
  }
  for (size_t i = closing.size() - std::min(closing.size(), kReasonLines); i < closing.size(); ++i) {
    refusal.reason += (refusal.reason.empty() ? "" : "; ") + std::string(closing[i]);
  }
}

}  // namespace

std::string shorten_log(std::string_view messages, size_t log_size) {
  const size_t marker = messages.rfind(kLogBegin);
  if (marker == std::string_view::npos) return std::string(messages);
  const size_t begin = marker + kLogBegin.size();
  const size_t end = std::min(messages.find(kLogEnd, begin), messages.size());
  if (end - begin <= log_size) return std::string(messages);
  const size_t kept = std::min(messages.find('\n', end - log_size - 1), end - 1) + 1;
  return fmt::format("{}[{} bytes are left out: raise log_size]\n{}", messages.substr(0, begin), kept - begin,
                     messages.substr(kept));
}

Refusal parse_refusal(std::string_view messages) {
  constexpr std::string_view kProgram = "prog '";
  Refusal refusal;
  const size_t failed = messages.rfind("': failed to load");
  const size_t name = messages.rfind(kProgram, failed);
  if (failed == std::string_view::npos || name == std::string_view::npos) return refusal;
  refusal.symbol = messages.substr(name + kProgram.size(), failed - name - kProgram.size());
  if (const size_t begin = messages.rfind(kLogBegin); begin != std::string_view::npos) {
    const std::string_view rest = messages.substr(begin + kLogBegin.size());
    read_log(rest.substr(0, rest.rfind(kLogEnd)), refusal);
  }
  return refusal;
}

std::string advice_for(std::string_view reason) {
  if (reason.contains("too large") && reason.contains("stack")) {
    return "lower on_stack_limit in the config block, or use fewer variables in this probe";
  }
  if (reason.contains("too large") || reason.contains("too complex") || reason.contains("infinite loop")) {
    return "the verifier follows every path: use `for` rather than `while` or `unroll`, or split the probe";
  }
  if (reason.contains("too many subprograms"))
    return "this kernel allows about 240 loops in a probe: split the probe";
  if (reason.contains("number of maps"))
    return "this kernel allows about 55 maps in a probe: split the probe";
  if (reason.contains("GPL")) return "set a GPL-compatible license in the config block";
  if (reason.contains("bpf_override_return"))
    return "override() needs a kernel with CONFIG_BPF_KPROBE_OVERRIDE";
  if (reason.contains("unknown func") || reason.contains("cannot use helper") ||
      reason.contains("helper call is not allowed")) {
    return "this kernel does not offer that function to this kind of probe";
  }
  return "-v shows the verifier's log";
}

}  // namespace sonde::runtime

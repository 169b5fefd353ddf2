// The probes that the runtime fires itself: begin, end, test, bench and self.

#include <csignal>

#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

using artifact::Hook;

template <Hook kHook>
Outcome<Matches> match_moment(std::span<const std::string> /*parts*/, const Environment& /*env*/) {
  return Matches{{.hook = kHook, .site = {.name = kHook == Hook::kBegin ? "begin" : "end"}}};
}

template <Hook kHook>
Outcome<Matches> match_named(std::span<const std::string> parts, const Environment& /*env*/) {
  const std::string_view family = kHook == Hook::kTest ? "test" : "bench";
  if (parts[0].empty()) return malformed(fmt::format("a {} probe needs a name", family));
  return Matches{
      {.hook = kHook, .site = {.name = fmt::format("{}:{}", family, parts[0]), .symbol = parts[0]}}};
}

Outcome<Matches> match_signal(std::span<const std::string> parts, const Environment& /*env*/) {
  if (parts[0] != "signal") return malformed(fmt::format("unknown self event '{}'", parts[0]));
  const std::string& name = parts[1];
  if (name != "SIGUSR1" && name != "SIGUSR2") {
    return malformed(fmt::format("'{}' is not a supported signal", name),
                     "a probe can run on SIGUSR1 or SIGUSR2");
  }
  const uint32_t number = name == "SIGUSR1" ? SIGUSR1 : SIGUSR2;
  return Matches{
      {.hook = Hook::kSignal, .site = {.name = "self:signal:" + name, .symbol = name, .signal = number}}};
}

}  // namespace

const Family kBegin{.name = "begin",
                    .summary = "Once, before all other probes.",
                    .usage = "begin { ... }",
                    .match = match_moment<Hook::kBegin>};

const Family kEnd{.name = "end",
                  .summary = "Once, after all other probes and before the maps are printed.",
                  .usage = "end { ... }",
                  .match = match_moment<Hook::kEnd>};

const Family kTest{
    .name = "test",
    .summary = "Once under --test. It fails if it returns a value other than 0, or calls errorf().",
    .usage = "test:NAME",
    .min_parts = 1,
    .max_parts = 1,
    .match = match_named<Hook::kTest>};

const Family kBench{.name = "bench",
                    .summary = "Many times under --bench, which prints the mean time of a run.",
                    .usage = "bench:NAME",
                    .min_parts = 1,
                    .max_parts = 1,
                    .match = match_named<Hook::kBench>};

const Family kSelf{.name = "self",
                   .summary = "When sonde itself gets that signal.",
                   .usage = "self:signal:SIGUSR1",
                   .min_parts = 2,
                   .max_parts = 2,
                   .match = match_signal};

}  // namespace sonde::sites

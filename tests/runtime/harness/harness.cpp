#include "harness/harness.h"

#include <unistd.h>

namespace sonde::test {
namespace {

Words joined(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

testing::AssertionResult verdict(bool holds, const Outcome& outcome, std::string_view wanted) {
  if (holds) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\nwanted " << wanted << outcome;
}

}  // namespace

Outcome run(const Words& command, const Launch& launch) { return Process(command, launch).finish(); }

Outcome run_shell(const std::string& command, const Launch& launch) {
  return run({"bash", "-o", "pipefail", "-c", command}, launch);
}

Outcome run_sonde(const Words& arguments, const Launch& launch) {
  return run(joined({program("sonde")}, arguments), launch);
}

Outcome run_script(const std::string& script, const Words& flags, const Launch& launch) {
  return run_sonde(joined({"-q", "-e", script}, flags), launch);
}

Outcome trace_during(const Words& arguments, const std::function<void()>& workload) {
  Process tracer(joined({program("sonde")}, arguments));
  if (tracer.wait_until_attached()) {
    workload();
  } else {
    ADD_FAILURE() << "sonde did not attach" << tracer.so_far();
  }
  return tracer.stop();
}

Outcome trace_during(const Words& arguments, const std::string& shell_command) {
  return trace_during(arguments, [&] { EXPECT_TRUE(succeeded(run_shell(shell_command))) << shell_command; });
}

void build_go_fixture(const std::string& name, const std::string& path) {
  const Scratch cache;
  ASSERT_TRUE(
      succeeded(run({"go", "build", "-o", path, source_path("tests/runtime/fixtures/" + name + ".go")},
                    {.env = {"GOCACHE=" + cache.path(), "CGO_ENABLED=0"}, .timeout_s = 240})));
}

bool eventually(const std::function<bool()>& condition, int timeout_s) {
  constexpr int kPollsPerSecond = 20;
  for (int polls = timeout_s * kPollsPerSecond * (in_guest() ? 5 : 1); polls > 0; --polls) {
    if (condition()) return true;
    usleep(1'000'000 / kPollsPerSecond);
  }
  return false;
}

testing::AssertionResult succeeded(const Outcome& outcome) {
  return verdict(outcome.status == 0, outcome, "status 0");
}

testing::AssertionResult printed(const Outcome& outcome, std::string_view expected) {
  return verdict(outcome.status == 0 && tidy(outcome.out) == tidy(expected), outcome,
                 fmt::format("status 0 and the output\n{}", expected));
}

testing::AssertionResult printed_match(const Outcome& outcome, std::string_view pattern) {
  return verdict(outcome.status == 0 && has_match(outcome.out, fmt::format("(?m){}", pattern)), outcome,
                 fmt::format("status 0 and output that matches {}", pattern));
}

testing::AssertionResult refused(const Outcome& outcome, std::string_view pattern) {
  return verdict(outcome.status > 0 && !tidy(outcome.err).empty() && has_match(outcome.err, pattern), outcome,
                 fmt::format("a failure status and an error that matches {}", pattern));
}

}  // namespace sonde::test

#pragma once

// All that a test of the real programs needs. The name of its suite says where it runs:
//
//   Guest*      in the 6.1 and 6.12 guests only: kprobes, fentry, modules, system-wide tracing
//   Portable*   on this kernel and in both guests
//   Exact*      on this kernel and in both guests, there with preempt=full
//   Prepare*    on this kernel, before any guest boots: see handover_path()
//   any other   on this kernel only
//
//   TEST(PortableMaps, CountsCalls) {
//     REQUIRE("root");
//     const Outcome traced = run_script("uprobe:" + fixture("target") + ":square { @ = count(); }",
//                                       {"-c", fixture("target") + " ints"});
//     EXPECT_TRUE(printed(traced, "@: 4"));
//   }

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>

#include "harness/machine.h"
#include "harness/process.h"
#include "harness/text.h"

// Skips the test, by name, where the machine does not meet the needs: see unmet().
#define REQUIRE(needs) \
  if (const std::string reason = ::sonde::test::unmet(needs); !reason.empty()) GTEST_SKIP() << reason

namespace sonde::test {

// sonde, sonde-run, sondectl, redis-server and prometheus are on PATH.
Outcome run(const Words& command, const Launch& launch = {});
Outcome run_shell(const std::string& command, const Launch& launch = {});  // bash, with pipefail
Outcome run_sonde(const Words& arguments, const Launch& launch = {});
Outcome run_script(const std::string& script, const Words& flags = {}, const Launch& launch = {});  // with -q

// Runs sonde with the arguments, runs the workload once all is attached, and then presses Ctrl-C.
Outcome trace_during(const Words& arguments, const std::function<void()>& workload);
Outcome trace_during(const Words& arguments, const std::string& shell_command);

// Builds fixtures/NAME.go.
void build_go_fixture(const std::string& name, const std::string& path);

// Polls until the condition holds. False if it never does.
bool eventually(const std::function<bool()>& condition, int timeout_s = 30);

testing::AssertionResult succeeded(const Outcome& outcome);
// Status 0 and this output, but for blank lines and trailing spaces.
testing::AssertionResult printed(const Outcome& outcome, std::string_view expected);
// Status 0, and the pattern is found in the output; ^ and $ match at each line.
testing::AssertionResult printed_match(const Outcome& outcome, std::string_view pattern);
// A failure status, no signal, and the pattern is found in standard error.
testing::AssertionResult refused(const Outcome& outcome, std::string_view pattern);

}  // namespace sonde::test

// Spans from one USDT marker to another.

#include "harness/harness.h"

namespace sonde::test {
namespace {

std::string queries(const std::string& body) {
  return fmt::format("span:usdt:{}:db:start..done {{ {} }}", fixture("requests"), body);
}

Words serving(const std::string& mode) { return {"-c", fixture("requests") + " " + mode}; }

TEST(PortableMarkerSpans, AnyCopyOfTheFirstPairsWithAnyOfTheSecond) {
  REQUIRE("root");
  const Outcome traced =
      run_script(queries(R"(printf("%d ", arg0); @[probe] = count();)"), serving("queries"));
  EXPECT_TRUE(
      printed(traced, fmt::format("0 -1 2 -1 4 -1\n@[span:usdt:{}:db:start..done]: 6", fixture("requests"))));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableMarkerSpans, Nest) {
  REQUIRE("root");
  EXPECT_TRUE(printed(run_script(queries("print((arg0, duration >= (arg0 + 1) * 10ms));"), serving("nested")),
                      "(0, true)\n(1, true)\n(2, true)"));
}

TEST(PortableMarkerSpans, OneThatNeverEndsIsCountedAndDisturbsNoOther) {
  REQUIRE("root");
  const Outcome traced = run_script(queries("print((arg0, duration >= 50ms));"), serving("failures 100"));
  EXPECT_TRUE(printed(traced, "(-1, true)"));
  EXPECT_TRUE(has_match(traced.err, "Left out 100 spans")) << traced;
}

TEST(PortableMarkerSpans, RunInABundle) {
  REQUIRE("root");
  const Scratch scratch;
  ASSERT_TRUE(succeeded(run_script(queries(R"(printf("%d ", arg0);)"), {"--aot", scratch.path("bundle")})));
  const Outcome traced =
      run({program("sonde-run"), "-q", scratch.path("bundle"), "-c", serving("queries")[1]});
  EXPECT_TRUE(printed(traced, "0 -1 2 -1 4 -1"));
  EXPECT_EQ(traced.err, "");
}

TEST(MarkerSpans, NeedTwoMarkersThatExist) {
  REQUIRE("root");
  const auto checked = [](const std::string& markers, const std::string& body = "") {
    return run_script(fmt::format("span:usdt:{}:{} {{ {} }}", fixture("requests"), markers, body),
                      {"--check"});
  };
  EXPECT_TRUE(succeeded(checked("start..done")));
  EXPECT_TRUE(refused(checked("db:start"), "needs a binary and two of its markers"));
  for (const char* markers : {"db:start..start", "db:s*..done", "db:..done", "db:start.."})
    EXPECT_TRUE(refused(checked(markers), "whole names of two different markers"));
  EXPECT_TRUE(refused(checked("db:start..dome"), "did you mean 'db:done'"));
  EXPECT_TRUE(refused(checked("db:start..done", "print(retval);"), "retval"));
}

}  // namespace
}  // namespace sonde::test

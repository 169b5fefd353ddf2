#include "harness/harness.h"

namespace sonde::test {
namespace {

// str() makes the program one that may sleep.
TEST(PortableStackInLoop, IsTheStackOutsideTheLoop) {
  REQUIRE("root");
  const std::string script = "uprobe:" + fixture("measured") + R"(:record /pid == cpid/ {
      @seen[str(arg0)] = 1;
      @stacks[ustack] = count();
      for ($outer : @seen) { @stacks[ustack] = count(); for ($inner : @seen) { @stacks[ustack] = count(); } }
    }
    end { clear(@seen); })";
  // Two calls from one place, which find one key and then two.
  const Outcome traced = run_script(script, {"-c", fixture("measured") + " 2"});
  EXPECT_TRUE(printed_match(traced, R"((?s)^@stacks\[\s+record\+.*main\+.*\]: 10$)"));
  EXPECT_EQ(find_all(traced.out, "(@stacks)").size(), 1) << traced;
}

}  // namespace
}  // namespace sonde::test

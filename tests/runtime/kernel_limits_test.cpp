// Probes near what the kernel allows in one program.

#include "harness/harness.h"

namespace sonde::test {
namespace {

std::string numbered(int count, std::string_view statement) {
  std::string text;
  for (int i = 0; i < count; ++i) text += replace_all(std::string(statement), "#", std::to_string(i)) + "\n";
  return text;
}

TEST(PortableKernelLimits, AProbeMayUseFiftyMapsWithLongKeys) {
  REQUIRE("root");
  const Outcome traced = run_script("begin { $key = str(0);" + numbered(50, "@m#[$key] = count();") + "}");
  EXPECT_TRUE(succeeded(traced));
  EXPECT_EQ(find_all(traced.out, R"(@m(\d+)\[\]: 1)").size(), 50);
}

TEST(GuestKernelLimits, TooManyMapsOrLoopsAreNamed) {
  REQUIRE("root");
  EXPECT_TRUE(
      refused(run_script("begin {" + numbered(70, "@m#[nsecs] = 1;") + "}"), "about 55 maps in a probe"));
  EXPECT_TRUE(refused(run_script("begin {" + numbered(300, "for ($i : 0..3) { @ = sum(nsecs + #); }") + "}"),
                      "about 240 loops in a probe"));
}

TEST(KernelLimits, ARefusalFarIntoAScriptNamesItsProbeAndNoWrongLine) {
  REQUIRE("root program:clang-19");
  const Scratch scratch;
  scratch.write("wild.bpf.c", "long wild(long address) { return *(volatile long *)address; }\n");
  const std::string script =
      "import \"wild.bpf.c\";\nbegin {\n" + numbered(2100, "@ = sum(nsecs + #);") + "print(wild(nsecs)); }";
  EXPECT_TRUE(refused(run_sonde({"-"}, {.input = script, .directory = scratch.path()}),
                      R"(^stdin:2:1-6: .*invalid mem access)"));
}

}  // namespace
}  // namespace sonde::test

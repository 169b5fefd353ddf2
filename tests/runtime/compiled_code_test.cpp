// Names for the code that Node and Java compile as they run.

#include "harness/workshop.h"

namespace sonde::test {
namespace {

class CompiledCode : public Workshop {
 protected:
  explicit CompiledCode(std::string_view name) : Workshop(name) {}

  // In a container of its own, which has gone by the time that the stacks are named.
  [[nodiscard]] Outcome profile(const std::string& command) const {
    const std::string contained =
        fmt::format("unshare -mpf sh -c 'mount -t tmpfs none /tmp && cd /tmp && exec {}'", command);
    return run_script("profile:hz:199 { @[ustack] = count(); }",
                      {"-f", "folded", "--follow", "-c", contained});
  }

  static double planted_share(const Outcome& folded) {
    EXPECT_TRUE(succeeded(folded));
    double planted = 0;
    double all = 0;
    for (const Words& line : find_all(folded.out, R"((?m)^(.*) (\d+)$)")) {
      all += std::stod(line[1]);
      planted += has_match(line[0], "caller[^;]*;[^;]*planted") ? std::stod(line[1]) : 0;
    }
    return planted / all;
  }
};

class Node : public CompiledCode {
 protected:
  Node() : CompiledCode("hot.js") {}
};

TEST_F(Node, IsNamedByItsPerfMapOrItsJitDump) {
  REQUIRE("root program:node");
  const Outcome bare = profile("node " + source + " 20000");
  EXPECT_TRUE(bare.err.contains("--perf-basic-prof --interpreted-frames-native-stack")) << bare;
  for (const char* flag : {"--perf-basic-prof", "--perf-prof"}) {
    const Outcome named = profile(
        fmt::format("node {} --interpreted-frames-native-stack --no-turbo-inlining {} 400000", flag, source));
    EXPECT_GE(planted_share(named), 0.9) << flag;
    EXPECT_FALSE(named.err.contains("has no names")) << named.err;
  }
}

class Java : public CompiledCode {
 protected:
  Java() : CompiledCode("Hot.java") {}
};

TEST_F(Java, IsNamedByTheMapThatItLeaves) {
  REQUIRE("root program:javac");
  ASSERT_TRUE(succeeded(run({"javac", "-d", handover_path("classes"), source})));
  const Outcome bare = profile(fmt::format("java -cp {} Hot 300000", handover_path("classes")));
  EXPECT_TRUE(bare.err.contains("jcmd PID Compiler.perfmap")) << bare;
  const Outcome named =
      profile(fmt::format("java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
                          "-XX:+DumpPerfMapAtExit -XX:-Inline -cp {} Hot 5000000",
                          handover_path("classes")));
  EXPECT_GE(planted_share(named), 0.9);
}

}  // namespace
}  // namespace sonde::test

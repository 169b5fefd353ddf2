// The scripts of tests/codegen are compiled there for a fake host. Here a real verifier sees them.

#include "harness/harness.h"

namespace sonde::test {
namespace {

class PortableGoldenIr : public testing::TestWithParam<std::string> {};

TEST_P(PortableGoldenIr, PassesTheVerifier) {
  std::string script = contents(GetParam());
  REQUIRE(has_match(script, "k(ret)?probe:") ? "root kprobes" : "root");
  script = replace_all(script, "probe:f ", "probe:vfs_read ");
  script = replace_all(script, ":app:tick ", ":fixture:registers ");
  script = replace_all(script, "/bin/app", fixture("target"));
  EXPECT_TRUE(succeeded(run_script(script, {"--dry-run", "-c", fixture("target") + " ints"})));
}

INSTANTIATE_TEST_SUITE_P(, PortableGoldenIr, testing::ValuesIn(glob_paths(source_path("tests/codegen/*.bt"))),
                         [](const auto& script) { return find_all(script.param, R"((\w+)\.bt$)")[0][0]; });

}  // namespace
}  // namespace sonde::test

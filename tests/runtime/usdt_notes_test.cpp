// USDT notes in the files that bcc, which reads them, cannot be given as they are.

#include "harness/harness.h"

namespace sonde::test {
namespace {

struct UsdtNotes : testing::Test {
  void SetUp() override { REQUIRE("program:gcc"); }

  // Builds lib.so with the probe shop:open and the assembly `more` among its notes.
  void build(const std::string& more = "", const std::string& flags = "") const {
    scratch.write("lib.c", fmt::format(R"(#include <sys/sdt.h>
      void serve(void) {{ DTRACE_PROBE(shop, open); }}
      __asm__(".pushsection .note.stapsdt,\"\",\"note\"; .balign 4; {}; .balign 4; .popsection");)",
                                       more));
    ASSERT_TRUE(succeeded(
        run_shell("gcc -shared -nostdlib -fPIC lib.c -o lib.so " + flags, {.directory = scratch.path()})));
  }

  [[nodiscard]] Outcome list(const std::string& probes) const {
    return run_sonde({"-l", probes}, {.directory = scratch.path()});
  }

  Scratch scratch;
};

TEST_F(UsdtNotes, AreReadInsideAZipArchive) {
  REQUIRE("program:python3");
  build();
  ASSERT_TRUE(
      succeeded(run({"python3", "-c", "import zipfile; zipfile.ZipFile('app.apk', 'w').write('lib.so')"},
                    {.directory = scratch.path()})));
  EXPECT_TRUE(printed_match(list(R"(usdt:"./app.apk!/lib.so":*)"), ":shop:open$"));
}

TEST_F(UsdtNotes, AreReadFromA32BitFile) {
  build("", "-m32 -ffreestanding -idirafter /usr/include/$(gcc -dumpmachine)");
  EXPECT_TRUE(printed(list("usdt:./lib.so:*"), "usdt:./lib.so:shop:open"));
}

TEST_F(UsdtNotes, OfADiscardedFunctionAreLeftOutQuietly) {
  build(R"(.long 8, 35, 3; .asciz \"stapsdt\"; .quad 0, 0, 0; .asciz \"shop\", \"gone\"; .byte 0)");
  const Outcome listed = list("usdt:./lib.so:*");
  EXPECT_TRUE(printed(listed, "usdt:./lib.so:shop:open"));
  EXPECT_EQ(listed.err, "");
}

TEST_F(UsdtNotes, ThatAreCutShortSpareTheFunctions) {
  build(R"(.long 8, 4, 3; .asciz \"stapsdt\"; .long -1)");
  EXPECT_TRUE(
      refused(run_script("usdt:./lib.so:shop:open {}", {"--check"}, {.directory = scratch.path()}), "USDT"));
  EXPECT_TRUE(printed(list("uprobe:./lib.so:*"), "uprobe:./lib.so:serve"));
}

}  // namespace
}  // namespace sonde::test

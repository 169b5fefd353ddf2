// Values that are awkward to read are right.

#include "events.h"

namespace sonde::test {
namespace {

TEST(Values, ABitfieldMayReachIntoANinthByte) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  const std::string source = R"(
      struct __attribute__((packed)) frame { unsigned char kind : 3; unsigned long stamp : 63; long delta : 64; _Bool last : 1; };
      void emit(struct frame* f) {}
      int main(void) { struct frame f = {5, 0x7123456789abcdef, -9, 1}; emit(&f); })";
  for (const char* version : {"-gdwarf-2", "-gdwarf-4", "-gdwarf-5"}) {
    ASSERT_TRUE(succeeded(run({"gcc", version, "-w", "-xc", "-", "-o", app}, {.input = source})));
    EXPECT_TRUE(printed_match(
        run_script(
            "u:" + app +
                R"(:emit { printf("%d %lx %d\n", args.f.kind, args.f.stamp, args.f.delta); print(*args.f); })",
            {"-c", app}),
        R"(^5 7123456789abcdef -9\n\{ .kind = 5, .stamp = 8152436061464415727, .delta = -9, )"))
        << version;
  }
}

TEST(Values, ASyscallsNumberIsAnInt) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  const std::string source =
      "#include <sys/syscall.h>\n#include <unistd.h>\n"
      "int main(void) { for (int i = 0; i < 5; i++) syscall((1L << 32) | SYS_getppid); }";
  ASSERT_TRUE(succeeded(run({"gcc", "-xc", "-", "-o", app}, {.input = source})));
  for (const std::string point :
       {"t:syscalls:sys_enter_get*", "t:syscalls:sys_exit_get*", "span:syscall:get*"})
    EXPECT_TRUE(printed_match(run_script(point + " /pid == cpid/ { @[probe] = count(); }", {"-c", app}),
                              R"(getppid\]: 5$)"));
}

}  // namespace
}  // namespace sonde::test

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

TEST(Values, UaddrFindsTheCopyThatIsInUseAndNamesAnAmbiguity) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  scratch.write("a.c",
                "int depth = 1; static int own = 2; void poke(void) {} void dig(void) { depth = 30; own = "
                "40; poke(); }");
  scratch.write("b.c", "static int own = 3; int other(void) { return own++; }");
  scratch.write("main.c", "extern int depth; void dig(void); int main(void) { dig(); return depth != 30; }");
  const Launch there{.directory = scratch.path()};
  ASSERT_TRUE(
      succeeded(run_shell("gcc -shared -fPIC a.c b.c -o lib.so && gcc main.c ./lib.so -o app", there)));
  const auto read = [&](const std::string& name) {
    return run_script("u:./lib.so:poke { print(*uaddr(\"" + name + "\")); }", {"-c", "./app"}, there);
  };
  EXPECT_TRUE(printed(read("depth"), "30"));
  EXPECT_TRUE(has_match(read("own").err, R"(2 symbols are named 'own'.*\[ambiguous-symbol\])"));
}

TEST(Values, UaddrFindsALibrarysVariableAtAReturn) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  scratch.write("a.c", "int depth = 1; int dig(int (*next)(void)) { depth = 30; return next() + 1; }");
  scratch.write("main.c", "int dig(int (*)(void)); int six(void) { return 6; } int main(void) { dig(six); }");
  const Launch there{.directory = scratch.path()};
  ASSERT_TRUE(
      succeeded(run_shell("gcc -O2 -shared -fPIC a.c -o lib.so && gcc main.c ./lib.so -o app", there)));
  for (const std::string family : {"uretprobe", "span:uprobe"}) {
    const std::string script = family + R"(:./lib.so:dig { print((retval, *uaddr("depth"))); })";
    EXPECT_TRUE(printed(run_script(script, {"-c", "./app"}, there), "(7, 30)")) << family;
  }
}

TEST(Values, AFunctionWithTwoNamesIsProbedOnce) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  const std::string source =
      R"(int work(int i) { return i + 1; } extern int work_alias(int) __attribute__((alias("work")));
      int main(void) { for (int i = 0; i < 100; i++) work(i); })";
  ASSERT_TRUE(succeeded(run({"gcc", "-xc", "-", "-o", app}, {.input = source})));
  for (const std::string family : {"uprobe:", "uretprobe:", "span:uprobe:"}) {
    const Outcome traced = run_script(family + app + ":work* { @[func] = count(); }", {"-c", app});
    EXPECT_TRUE(printed(traced, "@[work]: 100"));
    EXPECT_EQ(traced.err, "");
  }
}

TEST(Values, ASemaphoreIsRaisedOrReported) {
  REQUIRE("root program:clang-19");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  const std::string source =
      "#define _SDT_HAS_SEMAPHORES 1\n#include <sys/sdt.h>\n"
      R"(__attribute__((section(".probes"), used)) volatile unsigned short app_beat_semaphore;
         int main(void) { if (app_beat_semaphore) STAP_PROBE1(app, beat, 7); })";
  for (const std::string layout : {"separate-loadable-segments", "noseparate-code"}) {
    ASSERT_TRUE(succeeded(
        run({"clang-19", "-fuse-ld=lld-19", "-Wl,-z," + layout, "-xc", "-", "-o", app}, {.input = source})));
    const Outcome traced = run_script("usdt:" + app + ":beat { print(arg0); }", {"-c", app});
    EXPECT_NE(traced.out.contains('7'), traced.err.contains("cannot raise the semaphores"))
        << layout << traced;
  }
}

}  // namespace
}  // namespace sonde::test

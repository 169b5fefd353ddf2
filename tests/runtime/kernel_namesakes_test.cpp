// Kernel functions that share a name.

#include "events.h"

namespace sonde::test {
namespace {

// Each of these files is listed by a function of its own that is called m_start.
const Words kReadBoth{"-c", "grep -q -s no-such-text /proc/self/mounts /proc/modules"};

Words with(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// What probes on their bare addresses count.
int64_t calls_of_m_start() {
  std::string script;
  for (const Words& address : find_all(contents("/proc/kallsyms"), R"((?m)^(\w+) t m_start$)"))
    script += fmt::format("kprobe:0x{0} /pid == cpid/ {{ @x[\"{0}\"] = count(); }}", address[0]);
  const Outcome traced = run_script(script, with({"--unsafe"}, kReadBoth));
  EXPECT_GE(lines(traced.out).size(), 2) << traced;
  return total_of_x(traced);
}

const std::string kEveryWay = R"(
    kprobe:m_start /pid == cpid/ { @entries[func] = count(); }
    kretprobe:m_start /pid == cpid/ { @returns[probe] = count(); }
    span:kprobe:vmlinux:m_start /pid == cpid/ { @spans = count(); })";

std::string every_way_counts(int64_t calls) {
  return fmt::format("@entries[m_start]: {0}\n@returns[kretprobe:m_start]: {0}\n@spans: {0}", calls);
}

// The modules in which the kernel has put a probe on ipip_rcv.
Outcome probed_modules(const std::string& probe, const Words& flags = {}) {
  // The probes of an earlier run may still be detaching.
  EXPECT_TRUE(
      eventually([] { return !contents("/sys/kernel/tracing/enabled_functions").contains("ipip_rcv"); }));
  return run_script(probe + R"( { @ = count(); }
      begin { system("grep -o '^ipip_rcv ....' /sys/kernel/tracing/enabled_functions | sort"); exit(); })",
                    with({"--unsafe"}, flags));
}

TEST(GuestNamesakes, EachIsProbedOnce) {
  const int64_t calls = calls_of_m_start();
  const std::string wildcards = replace_all(kEveryWay, "m_start", "m_sta*t");
  for (const Words& flags : {kReadBoth, with({"--no-feature", "kprobe_multi"}, kReadBoth)}) {
    for (const std::string& script : {kEveryWay, wildcards}) {
      const Outcome traced = run_script(script, flags);
      EXPECT_TRUE(printed(traced, every_way_counts(calls)));
      EXPECT_EQ(traced.err, "");
    }
  }
  EXPECT_TRUE(printed(run_script("k:m_st* /pid == cpid && func == \"m_start\"/ { @ = count(); }", kReadBoth),
                      fmt::format("@: {}", calls)));
}

TEST(GuestNamesakes, AreFoundByABundle) {
  const Scratch scratch;
  const std::string bundle = scratch.path("bundle");
  ASSERT_TRUE(succeeded(run_script(kEveryWay, {"--aot", bundle})));
  EXPECT_TRUE(
      printed(run(with({"sonde-run", "-q", bundle}, kReadBoth)), every_way_counts(calls_of_m_start())));
  ASSERT_TRUE(succeeded(run_script("fentry:m_start { @ = count(); }", {"--aot", bundle})));
  EXPECT_TRUE(
      refused(run(with({"sonde-run", "-q", bundle}, kReadBoth)), R"(\d functions of vmlinux have the name)"));
}

TEST(GuestNamesakes, AreToldApartByTheirModules) {
  REQUIRE("x86_64");
  ASSERT_TRUE(succeeded(run({"modprobe", "-a", "ipip", "sit"})));
  const std::string both = "ipip_rcv [ipi\nipip_rcv [sit";
  EXPECT_TRUE(printed(probed_modules("kprobe:ipip_rcv"), both));
  EXPECT_TRUE(printed(probed_modules("kretprobe:*:ipip_rcv"), both));
  EXPECT_TRUE(printed(probed_modules("kprobe:ipip:ipip_rcv"), "ipip_rcv [ipi"));
  EXPECT_TRUE(printed(probed_modules("kprobe:sit:ipip*"), "ipip_rcv [sit"));
  EXPECT_TRUE(refused(probed_modules("kprobe:vmlinux:ipip_rcv"), "no traceable function"));
  const Outcome typed = probed_modules("fentry:ipip_rcv");
  EXPECT_TRUE(unmet("linux>=6.4").empty() ? printed(typed, both)
                                          : refused(typed, "would trace the function"));
}

TEST(GuestNamesakes, AreRefusedWhereOnlyOneCouldBeMeant) {
  EXPECT_TRUE(
      refused(run_script("fentry:m_start { }"), R"(\d functions of vmlinux have the name[\s\S]*kprobe)"));
  EXPECT_TRUE(refused(run_script("kprobe:m_start+5 { }"), "the offset means other code in each"));
  EXPECT_TRUE(refused(run_script(R"(begin { print(kaddr("m_start")); })"), R"(\d symbols of this kernel)"));
  const Outcome wide = run_script("fentry:vmlinux:m_st*, fentry:vfs_read { }", {"--dry-run"});
  EXPECT_TRUE(has_match(wide.err, "cannot tell apart .* leaves out m_start")) << wide;
}

TEST(GuestNamesakes, AreRefusedWhereAddressesAreHidden) {
  REQUIRE("program:setpriv");
  const auto hidden = [](const std::string& script) {
    return run(with({"setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog", "sonde", "-q", "-e", script},
                    kReadBoth));
  };
  EXPECT_TRUE(refused(hidden("kprobe:m_start { }"), "hides the addresses[\\s\\S]*CAP_SYSLOG"));
  EXPECT_TRUE(printed(hidden("kr:mounts_open, kr:modules_op* /pid == cpid/ { @ = count(); }"), "@: 2"));
}

}  // namespace
}  // namespace sonde::test

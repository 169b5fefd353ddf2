// Each everyday tool, unchanged, watching the whole of a guest while its event is provoked.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "harness/harness.h"

namespace sonde::test {
namespace {

Outcome watch_with(const std::string& tool, const std::string& workload, const Words& parameters = {}) {
  Words arguments = {source_path("tools/" + tool + ".bt"), "--"};
  arguments.insert(arguments.end(), parameters.begin(), parameters.end());
  Outcome outcome = trace_during(arguments, workload);
  EXPECT_FALSE(has_match(outcome.err, "(?i)warning")) << outcome;
  return outcome;
}

std::string provoke(const std::string& mode) { return fixture("provoke") + " " + mode; }

// Makes /dev/nullb0, and gives a pattern for its major and minor number in a key.
std::string null_disk() {
  EXPECT_TRUE(succeeded(run({"modprobe", "null_blk"})));
  struct stat disk{};
  EXPECT_EQ(stat("/dev/nullb0", &disk), 0);
  return fmt::format(R"({}\W+{})", major(disk.st_rdev), minor(disk.st_rdev));
}

constexpr const char* kDiskWork =
    "dd if=/dev/nullb0 of=/dev/null bs=4k count=40 iflag=direct && "
    "dd if=/dev/zero of=/dev/nullb0 bs=8k count=30 oflag=direct";

TEST(GuestTools, Opens) {
  const std::string workload = "cat /etc/passwd; ! cat /no/such/file";
  const Outcome all = watch_with("opens", workload);
  EXPECT_TRUE(printed_match(all, R"(^\d+ +cat +3 +/etc/passwd$)"));
  EXPECT_TRUE(printed_match(all, R"(^\d+ +cat +ENOENT +/no/such/file$)"));

  const Outcome failed = watch_with("opens", workload, {"--failed"});
  EXPECT_TRUE(printed_match(failed, "ENOENT +/no/such/file$"));
  EXPECT_FALSE(failed.out.contains("/etc/passwd")) << failed;
}

TEST(GuestTools, Execs) {
  EXPECT_TRUE(printed_match(watch_with("execs", "/bin/echo one two; true"),
                            R"(^\d+ +\d+ +0 +bash +/bin/echo one two$)"));
}

TEST(GuestTools, Exits) {
  const Outcome exits = watch_with("exits", "sh -c 'exit 42'; sh -c 'kill -9 $$'; sleep 0.2; true");
  EXPECT_TRUE(printed_match(exits, R"(^\d+ +sh +\d+ status 42$)"));
  EXPECT_TRUE(printed_match(exits, R"(^\d+ +sh +\d+ signal 9 \(Killed\)$)"));
  EXPECT_GE(number_in(exits.out, R"(sleep +(\d+) status 0)"), 200);
}

TEST(GuestTools, Syscalls) {
  const Outcome table = watch_with("syscalls", provoke("calls"));
  EXPECT_TRUE(printed_match(table, R"(provoke\W+getppid\W+25 +0$)"));
  EXPECT_TRUE(printed_match(table, R"(provoke\W+fchdir\W+7 +7$)"));
}

TEST(GuestTools, Syserrors) {
  const Outcome errors = watch_with("syserrors", provoke("calls"));
  EXPECT_TRUE(printed_match(errors, R"(^@errors\[provoke, fchdir, EBADF\]: 7$)"));
  EXPECT_FALSE(errors.out.contains("getppid")) << errors;
}

TEST(GuestTools, Slowsync) {
  const std::string workload = "dd if=/dev/zero of=/tmp/synced count=1 conv=fsync";
  EXPECT_TRUE(printed_match(watch_with("slowsync", workload, {"--ms=0"}), R"(^\d+ +dd +\d+ \S*:fsync$)"));
  EXPECT_EQ(lines(watch_with("slowsync", workload, {"--ms=1000000"}).out).size(), 1U);
}

TEST(GuestTools, Fileio) {
  const Outcome table = watch_with(
      "fileio", "dd if=/dev/zero of=/tmp/ledger bs=100 count=12 && dd if=/tmp/ledger of=/dev/null bs=400");
  EXPECT_TRUE(
      printed_match(table, R"((?s)@reads.*dd\W+ledger\W+3 +1200$.*@writes.*dd\W+ledger\W+12 +1200$)"));
  EXPECT_FALSE(table.out.contains("zero")) << table;
}

TEST(GuestTools, Blocklat) {
  const std::string disk = null_disk();
  const Outcome latencies = watch_with("blocklat", kDiskWork);
  EXPECT_TRUE(printed_match(latencies, disk + R"(\W+RS?\b\D+40\b)"));
  EXPECT_TRUE(printed_match(latencies, disk + R"(\W+WS\b\D+30\b)"));
}

TEST(GuestTools, Blockio) {
  const std::string disk = null_disk();
  const Outcome table = watch_with("blockio", kDiskWork);
  EXPECT_TRUE(printed_match(table, R"(dd\W+)" + disk + R"(\W+RS?\W+40 +163840$)"));
  EXPECT_TRUE(printed_match(table, R"(dd\W+)" + disk + R"(\W+WS\W+30 +245760$)"));
}

TEST(GuestTools, Cpuwait) {
  const Outcome waits = watch_with("cpuwait", provoke("naps"));
  EXPECT_TRUE(printed_match(waits, "^@wait_us:"));
  // A nap whose timer fires before the thread is off the CPU is no wait.
  EXPECT_GE(number_in(waits.out, R"(provoke\W+(\d+))"), 25);
}

TEST(GuestTools, Softirqs) {
  EXPECT_GE(number_in(watch_with("softirqs", provoke("drop")).out, R"(NET_RX\W+(\d+))"), 5);
}

TEST(GuestTools, Pagefaults) {
  const int64_t faults =
      number_in(watch_with("pagefaults", provoke("faults")).out, R"(@minor\[provoke\]: (\d+))");
  EXPECT_GE(faults, 2000);
  EXPECT_LT(faults, 2300);  // the rest are the loader's
}

TEST(GuestTools, Oomkills) {
  const Outcome kills = watch_with("oomkills", R"(
      sleep 600 & until [[ $(</proc/$!/comm) == sleep ]]; do :; done
      echo 1000 >/proc/$!/oom_score_adj && echo f >/proc/sysrq-trigger && ! wait $!)");
  EXPECT_TRUE(printed_match(kills, R"(^\d\d:\d\d:\d\d \d+ +sleep +\d+ kworker)"));
}

TEST(GuestTools, Signals) {
  EXPECT_TRUE(printed_match(watch_with("signals", "trap : USR1; sh -c 'kill -USR1 $PPID'; true"),
                            R"(^\d+ +sh +\d+ +bash +10 \(User defined signal 1\)$)"));
}

Outcome run_on_planted(const std::string& tool, const std::string& mode, const Words& parameters = {}) {
  Words arguments = {
      "-q", "--follow", "-c", fixture("planted") + " " + mode, source_path("tools/" + tool + ".bt"), "--"};
  arguments.insert(arguments.end(), parameters.begin(), parameters.end());
  return run_sonde(arguments);
}

// The figures of the row whose stack has that function.
std::string row_of(const std::string& function) { return R"(^ +)" + function + R"(\+\d+\n( +\S.*\n)*)"; }

TEST(PortableTools, Memleak) {
  REQUIRE("root");
  const Outcome leaks = run_on_planted("memleak", "leaks 3");
  for (const auto& [name, bytes] : {std::pair("malloc", 101),
                                    {"calloc", 202},
                                    {"realloc", 100003},
                                    {"reallocarray", 404},
                                    {"memalign", 505},
                                    {"aligned_alloc", 640},
                                    {"valloc", 707},
                                    {"pvalloc", 808},
                                    {"new", 909},
                                    {"aligned_new", 1024},
                                    {"posix_memalign", 1111},
                                    {"failed_realloc", 1212}}) {
    EXPECT_TRUE(printed_match(leaks, row_of(fmt::format("leak_{}", name)) +
                                         fmt::format(R"(\]: \{{ .bytes = {}, .blocks = 3 )", 3 * bytes)));
  }
  EXPECT_FALSE(leaks.out.contains("tidy")) << leaks;
}

TEST(PortableTools, MemleakSamples) {
  REQUIRE("root");
  const Outcome leaks = run_on_planted("memleak", "drip 4000", {"--sample=10"});
  EXPECT_TRUE(printed_match(leaks, "^Estimated from one allocation in 10"));
  double bytes = 0;
  for (const Words& row : find_all(leaks.out, "(?m)" + row_of("leak_malloc") + R"(\]: \{ .bytes = (\d+))"))
    bytes += std::stod(row[1]);
  EXPECT_NEAR(bytes, 404000, 40000) << leaks;
}

TEST(PortableTools, Locks) {
  REQUIRE("root");
  const Outcome waits = run_on_planted("locks", "contend");
  EXPECT_TRUE(printed_match(
      waits, row_of("want_account") +
                 R"(, .woken_by = holder, .tid = [1-9]\d* \}\]: \{ .us = \d{4,}, .waits = 1 )"));
  EXPECT_TRUE(printed_match(waits, R"(^@wakers.* .waker = holder, .*\n( +\S.*\n)+ \}\]: \{ .us = \d{4,})"));
}

TEST(PortableTools, LocksShowsAWaitThatNeverEnds) {
  REQUIRE("root");
  Process tracer(
      {program("sonde"), "--follow", "-c", fixture("planted") + " deadlock", source_path("tools/locks.bt")});
  ASSERT_TRUE(tracer.wait_for("stuck"));
  ASSERT_TRUE(eventually([&] {
    return run_shell(fmt::format("grep -q futex /proc/$(pgrep -P {} -x planted)/wchan", tracer.pid()))
               .status == 0;
  }));
  kill(tracer.pid(), SIGTERM);
  EXPECT_TRUE(printed_match(tracer.finish(), row_of("take_twice") + ", .woken_by = nobody yet"));
}

TEST(GuestTools, Tcpconnects) {
  const Outcome connects = watch_with("tcpconnects", provoke("tcp"));
  EXPECT_TRUE(printed_match(connects, R"(^\d+ +provoke +ok +\d+ 127\.0\.0\.1 7001$)"));
  EXPECT_TRUE(printed_match(connects, R"(^\d+ +provoke +ok +\d+ ::1 7002$)"));
  EXPECT_TRUE(printed_match(connects, R"(^\d+ +provoke +failed +\d+ 127\.0\.0\.1 7003$)"));
}

TEST(GuestTools, Tcpsessions) {
  const Outcome sessions = watch_with("tcpsessions", provoke("tcp"));
  EXPECT_TRUE(printed_match(sessions, R"(^127\.0\.0\.1 +7001 +127\.0\.0\.1 +\d+ +500 +3001 +\d+$)"));
  EXPECT_TRUE(printed_match(sessions, R"(^::1 +\d+ +::1 +7002 +3000 +50[01] +\d+$)"));
}

TEST(GuestTools, Tcpresends) {
  EXPECT_TRUE(printed_match(watch_with("tcpresends", provoke("resend")),
                            R"(^@resent\[127\.0\.0\.1, 7004, TCP_SYN_SENT\]: [1-9])"));
}

TEST(GuestTools, Packetdrops) {
  EXPECT_TRUE(printed_match(watch_with("packetdrops", provoke("drop")),
                            R"(^@drops\[NO_SOCKET, __udp4_lib_rcv\]: 5$)"));
}

TEST(GuestKprobes, EntryAndReturnCountTheSameReads) {
  const Outcome counts = run_script(R"(
      kprobe:vfs_read /pid == cpid/ { @entries = count(); if (arg2 == 511) { @asked = count(); } }
      kretprobe:vfs_read /pid == cpid/ { @returns = count(); if (retval == 511) { @got = count(); } })",
                                    {"-c", "dd if=/dev/zero of=/dev/null bs=511 count=1000"});
  EXPECT_EQ(number_in(counts.out, R"(@asked: (\d+))"), 1000);
  EXPECT_EQ(number_in(counts.out, R"(@got: (\d+))"), 1000);
  EXPECT_EQ(number_in(counts.out, R"(@entries: (\d+))"), number_in(counts.out, R"(@returns: (\d+))"));
}

}  // namespace
}  // namespace sonde::test

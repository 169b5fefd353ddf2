// The builtins that need typed kernel pointers, data symbols or error injection.

#include "harness/harness.h"

namespace sonde::test {
namespace {

// Sends one datagram of 33 bytes over loopback.
const std::string kSendDatagram = "bash -c 'printf %33s > /dev/udp/127.0.0.1/9'";

TEST(GuestBuiltins, PathNamesAnOpenedFileAndCutsAtTheFront) {
  const Scratch scratch;
  const std::string file = scratch.write("opened-file", "");
  const Outcome traced = run_script(R"(fentry:security_file_open /pid == cpid/ {
        $file = args.file;
        if (path($file.f_path, 5) == "file") { print(path(args.file.f_path)); }
      })",
                                    {"-c", "cat " + file});
  EXPECT_TRUE(printed(traced, file));
}

TEST(GuestBuiltins, TypedPointersAreStillNumbers) {
  EXPECT_TRUE(printed(run_script("fentry:vfs_read /pid == cpid/ { @[((uint64)args.file >> 60) * 2] = 1; }",
                                 {"-c", "cat /dev/null"}),
                      "@[30]: 1"));
}

TEST(GuestBuiltins, SocketCookieIsStable) {
  EXPECT_TRUE(printed(run_script("fentry:udp_sendmsg /pid == cpid/ { $c = socket_cookie(args.sk); "
                                 "print(($c != 0, $c == socket_cookie(args.sk))); }",
                                 {"-c", kSendDatagram}),
                      "(true, true)"));
}

TEST(GuestBuiltins, SkboutputWritesThePacket) {
  const Scratch scratch;
  const std::string pcap = scratch.path("sent.pcap");
  const std::string script = fmt::format(
      R"(fentry:ip_output /pid == cpid && args.skb.len == 61/ {{ print(skboutput("{}", args.skb, args.skb.len, 0)); }})",
      pcap);
  EXPECT_TRUE(printed(run_script(script, {"-c", kSendDatagram}), "0"));
  constexpr size_t kHeaders = 24 + 16;
  const std::string bytes = contents(pcap);
  ASSERT_EQ(bytes.size(), kHeaders + 61);
  EXPECT_EQ(bytes[kHeaders], 0x45);
  EXPECT_TRUE(bytes.ends_with(std::string(33, ' ')));
}

TEST(GuestBuiltins, KernelVariablesHaveAddresses) {
  const Outcome traced = run_script(R"(begin {
        $queue = (struct rq *)percpu_kaddr("runqueues", 1);
        print(($queue.cpu, percpu_kaddr("runqueues", 9999) == 0, ((struct rq *)percpu_kaddr("runqueues")).curr == curtask));
        print((((struct task_struct *)kaddr("init_task")).comm, comm(2)));
      })");
  EXPECT_TRUE(printed(traced, "(1, true, true)\n(swapper/0, kthreadd)"));
}

TEST(GuestBuiltins, OverrideReplacesAResultOrSaysWhyNot) {
  const Outcome traced = run_script(with_syscalls("kprobe:{sys}geteuid /pid == cpid/ { override(4242); }"),
                                    {"--unsafe", "-c", "id -u"});
  if (traced.status == 0) {
    EXPECT_TRUE(printed(traced, "4242"));
  } else {
    EXPECT_TRUE(refused(traced, "CONFIG_BPF_KPROBE_OVERRIDE"));
  }
}

}  // namespace
}  // namespace sonde::test

#include <netinet/in.h>

#include <random>

#include "output/kernel_format/events.h"
#include "scene.h"

namespace sonde::output {
namespace {

constexpr const char* kFields = R"(
ID: 1
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;
	field:unsigned char common_flags;	offset:2;	size:1;	signed:0;
	field:int common_pid;	offset:4;	size:4;	signed:1;

	field:int n;	offset:8;	size:4;	signed:1;
	field:__data_loc char[] name;	offset:12;	size:4;	signed:0;
	field:unsigned long big;	offset:16;	size:8;	signed:0;
	field:__u8 bytes[28];	offset:24;	size:28;	signed:0;

print fmt: )";

class TraceRecords : public Scene {
 protected:
  void describe(const std::string& print_fmt, const std::string& subsystem = "demo",
                const std::string& name = "demo") {
    names.format = "name: " + name + kFields + print_fmt + "\n";
    script.sites = {{.target = subsystem, .symbol = name}};
  }
  std::string record() { return raw(-1L, n, uint16_t{52}, uint16_t{4}, big) + padded(bytes, 28) + "sda"; }
  std::string render(const std::string& of) {
    Buffer out;
    trace::Events(script, names).put_record(out, 0, of);
    return out.str();
  }
  std::string format(const std::string& print_fmt) {
    describe(print_fmt);
    return render(record());
  }
  std::string symbolic(const std::string& field, int64_t value) {
    Buffer out;
    trace::Events(script, names).put_symbolic(out, 0, field, value);
    return out.str();
  }

  int32_t n = -6;
  uint64_t big = 0x905;
  std::string bytes = "\x0a\x01\x02\xff\x05\x06";
};

TEST_F(TraceRecords, ArithmeticFollowsC) {
  EXPECT_EQ(
      format(
          R"("%d %ld %s %d %lu", REC->n / 2, (long)REC->n, REC->n < 0 ? "neg" : "pos", REC->n >> 1, (unsigned int)REC->n)"),
      "-3 -6 neg -3 4294967290");
  EXPECT_EQ(format(R"("%d %d %d", 10 - 3 - 2, 10 - (3 - 2), 64 / 4 / 2 + 1)"), "5 9 9");
  EXPECT_EQ(
      format(
          R"("%d %d %d", REC->n * (REC->n + 2), REC->n == 1 ? 3 : REC->n == -6 ? 4 : 5 + 1, 1 + (REC->n ? 2 : 3))"),
      "24 4 3");
  EXPECT_EQ(format(R"("%c %lu %d", REC->n ? 'Y' : 'N', sizeof(u16), REC->bytes[3])"), "Y 2 255");
}

TEST_F(TraceRecords, ConversionsFollowTheKernel) {
  EXPECT_EQ(format(R"("\"%-5s|%.*s|%#x|%#06x|100%%\"", __get_str(name), 2, __get_str(name), 0, 0)"),
            R"("sda  |sd|0x0|0x0000|100%")");
  EXPECT_EQ(format(R"("%p %ps %pS %ps", REC->big, REC->big, (void *)REC->big, 0x7777)"),
            "0000000000000905 schedule schedule+0x5/0x100 0x7777");
  EXPECT_EQ(format(R"("%pI4 %pM %*phN %*pbl", REC->bytes, REC->bytes, 2, REC->bytes, 9, &REC->bytes)"),
            "10.1.2.255 0a:01:02:ff:05:06 0a01 1,3,8");
  bytes = raw(sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = htons(80), .sin6_addr = in6addr_loopback});
  EXPECT_EQ(format(R"("%pISpc", REC->bytes)"), "[::1]:80");
}

TEST_F(TraceRecords, HelpersFollowTheKernel) {
  EXPECT_EQ(format(R"("%llx %x", __builtin_bswap64(REC->big), __builtin_bswap32(REC->n))"),
            "509000000000000 faffffff");
  EXPECT_EQ(
      format(R"("%s", __print_flags(REC->big, "|", {(1UL << 8) | 1, "BOTH"}, {1, "ONE"}, {4, "FOUR"}, { }))"),
      "BOTH|FOUR|0x800");
  EXPECT_EQ(
      format(R"("%s %s", __print_symbolic(REC->n, {-6, "ENXIO"}), __print_symbolic(REC->big, {1, "A"}))"),
      "ENXIO 0x905");
  EXPECT_EQ(
      format(
          R"("%s %s %s", __print_hex(REC->bytes, 2), __print_array(REC->bytes, 2, 2), __print_dynamic_array(name, 1))"),
      "0a 01 {0x10a,0xff02} {0x73,0x64,0x61,0x0}");
}

TEST_F(TraceRecords, UnaryOperatorsKeepTheTypeOfTheirOperand) {
  EXPECT_EQ(format(R"("%ld %ld %lx %d %d", -REC->n, ~REC->n, ~(u32)REC->big, !REC->n, !!REC->big)"),
            "6 5 fffff6fa 0 1");
  EXPECT_EQ(format(R"("%Lu %d %lu", -1UL * -1UL, REC->n ?: 7, sizeof(REC->bytes))"), "1 -6 28");
}

TEST_F(TraceRecords, AMalformedPrintFmtGivesTheFields) {
  for (const std::string& print_fmt :
       std::vector<std::string>{"", "REC->n", R"("%d", (REC->n)", R"("%y", 1)", R"("%d", 1 +)",
                                R"("%s", __print_hex(REC->bytes))", R"("%s", __get_str(absent))",
                                R"("%d", ({ int a = 1; a; }))", R"("%d", )" + std::string(100'000, '(')}) {
    EXPECT_TRUE(format(print_fmt).starts_with("n=-6 name=sda ")) << print_fmt.substr(0, 40);
  }
}

TEST_F(TraceRecords, SymbolicUsesTheTableOfThatField) {
  describe(
      R"("%s %s", __print_symbolic(REC->n, {DMA_TO_DEVICE, "TO_DEVICE"}, {UNKNOWN, "NO"}), REC->big ? __print_flags(REC->big, ",", {1, "A"}, {2, "B"}) : "none")");
  EXPECT_EQ(symbolic("n", 1), "TO_DEVICE");
  EXPECT_EQ(symbolic("n", 0), "0x0");
  EXPECT_EQ(symbolic("big", 3), "A,B");
  EXPECT_EQ(symbolic("big", 0), "none");
  describe(R"("%d", REC->n)");
  EXPECT_EQ(symbolic("n", -2), "-2");
}

TEST_F(TraceRecords, SyscallsReadAsCalls) {
  describe(R"("0x%lx", REC->big)", "syscalls", "sys_exit_openat");
  EXPECT_EQ(render(raw(0L, 257, -2)), "sys_openat -> 0xfffffffe");
  describe(R"("0x%lx", REC->big)", "syscalls", "sys_enter_close");
  EXPECT_EQ(render(raw(0L, 3, 0, 7L)), "sys_close(big: 7, bytes: 0)");
}

TEST_F(TraceRecords, AFormatThatCallsTheKernelGivesItsFieldsQuietly) {
  testing::internal::CaptureStderr();
  EXPECT_TRUE(format(R"("%s", kernel_helper(p, REC->n))").starts_with("n=-6 name=sda big=2309 bytes="));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(TraceRecords, NoLengthInARecordLeadsOutsideIt) {
  describe(
      R"("%s %s %s %*pb %d", __get_str(name), __print_hex(REC->bytes, REC->big), __print_array(REC->bytes, REC->big, REC->n), REC->n, REC->bytes, REC->bytes[REC->n] / REC->n)");
  std::mt19937 random(1);
  for (size_t size = 0; size < 64; ++size) {
    std::string noise(size, '\0');
    for (char& byte : noise) byte = static_cast<char>(random());
    EXPECT_LT(render(noise).size(), 200'000);
  }
}

TEST_F(TraceRecords, AllocationFlagsHaveNamesWithoutTracefs) {
  Buffer out;
  trace::Events(script, names).put_gfp_flags(out, 0xdc0);
  EXPECT_EQ(out.view(), "GFP_KERNEL|__GFP_ZERO");
}

}  // namespace
}  // namespace sonde::output
